name: python
tested: [CPython 3.11.7]
programs: ["**/python", "**/python[0-9]*", "**/pypy*"]
housekeeping:
  - name: bytecode-folder
    kinds: [create]
    folders: true
    targets: ["**/__pycache__"]

  # Written under a numbered name, and then renamed.
  - name: bytecode-draft
    kinds: [create, write]
    folders: false
    targets: [&draft "**/__pycache__/*.{cpython-,pypy}3*.pyc.[0-9]*[0-9]"]
  - name: bytecode
    kinds: [rename]
    folders: false
    targets: [*draft, "**/__pycache__/*.{cpython-,pypy}3*.pyc"]

  # tempfile tries its folder once, with a file that it deletes at once.
  - name: temp-folder-check
    kinds: [create, write]
    transient: true
    targets: ["$TMPDIR/????????", "{/tmp,/var/tmp}/????????"]

  # platform.processor()
  - { name: processor-name, kinds: [exec], targets: [$BIN/uname], args: [-p] }

  # ctypes.util.find_library(). On Ubuntu, ldconfig is a script that runs ldconfig.real.
  - { name: library-list, kinds: [exec], targets: ["$BIN/ldconfig{,.real}"], args: [-p] }
