name: node
tested: [Node.js 22.22.3]
programs: ["**/node", "**/nodejs"]
housekeeping:
  - name: compile-cache
    kinds: [create, write, truncate, rename]
    targets: ["$TMPDIR/node-compile-cache{,/v*,/v*/????????,/v*/????????.??????}"]
