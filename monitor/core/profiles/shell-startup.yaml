# What a shell does with Debian's and Ubuntu's own start-up files. Only other profiles' rules select this.
name: shell-startup
tested: [bash 5.2]
programs: []
housekeeping:
  - { name: user-id, kinds: [exec], targets: [$BIN/id], args: [-u] }
  - { name: colours, kinds: [exec], targets: [$BIN/dircolors], args: [-b] }
  - { name: pager, kinds: [exec], targets: [$BIN/lesspipe], args: [], with: [text-tools] }
  - { name: locale, kinds: [exec], targets: [$BIN/locale-check], args: ["*"] }

  # Bash puts a long here-document in a file, which it deletes at once.
  - name: here-document
    kinds: [create, write, attr]
    transient: true
    targets: ["$TMPDIR/sh-thd.??????"]
