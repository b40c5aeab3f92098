name: python
housekeeping:
  - name: bytecode-folder
    by: &python ["**/python", "**/python[0-9]*", "**/pypy*"]
    kinds: [create]
    folders: true
    targets: ["**/__pycache__"]

  # Written under a numbered name, and then renamed.
  - name: bytecode
    by: *python
    kinds: [create, write, rename]
    targets: ["**/__pycache__/*.{cpython-,pypy}3*.pyc", "**/__pycache__/*.{cpython-,pypy}3*.pyc.[0-9]*[0-9]"]

  # tempfile tries its folder once, with a file that it deletes at once.
  - name: temp-folder-check
    by: *python
    kinds: [create, write]
    transient: true
    targets: ["{/tmp,/var/tmp,**/tmp}/????????"]

  # platform.processor()
  - name: processor-name
    by: *python
    kinds: [exec]
    targets: ["{/usr,}/bin/uname"]
    args: [-p]

  # ctypes.util.find_library(). On Ubuntu, ldconfig is a script that runs ldconfig.real.
  - name: library-list
    by: ["**/python", "**/python[0-9]*", "**/pypy*", "{/usr,}/sbin/ldconfig"]
    kinds: [exec]
    targets: ["{/usr,}/sbin/ldconfig{,.real}"]
    args: [-p]

  # pyenv's `python` is a shell script that works out which Python to run.
  - name: pyenv
    under: ["**/{.pyenv,pyenv}/shims/*"]
    kinds: [exec]
    targets:
      - "**/{.pyenv,pyenv}/{bin,libexec,plugins/*/bin,plugins/*/libexec}/pyenv*"
      - "{/usr,}/bin/{env,bash,basename,cat,cut,dirname,grep,head,readlink,realpath,sed,sort,tr,uname,uniq}"
