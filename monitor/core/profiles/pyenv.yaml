# pyenv's `python` is a shell script that works out which Python to run.
name: pyenv
tested: [pyenv 2.6.30]
programs: ["**/{.pyenv,pyenv}/shims/*"]
housekeeping:
  - name: lookup
    kinds: [exec]
    targets:
      - "**/{.pyenv,pyenv}/{bin,libexec,plugins/*/bin,plugins/*/libexec}/pyenv*"
      - $BIN/{env,bash,basename,cat,cut,dirname,grep,head,readlink,realpath,sed,sort,tr,uname,uniq}
  - { name: python, kinds: [exec], role: server, targets: ["**/{.pyenv,pyenv}/versions/*/bin/python*"] }
