name: shell
tested: [bash 5.2]
housekeeping:
  # A shell that is given no script does nothing until it is sent a command, and then that needs a call.
  - name: persistent
    kinds: [exec]
    targets: ["$BIN/{bash,dash,sh,zsh}"]
    args: [-...]
    role: shell
    with: [shell-startup]
