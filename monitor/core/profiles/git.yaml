# The git that an agent runs for itself, to ask about the repository. It may refresh the index. Any other change, any
# connection and any other program still needs explaining. Only other profiles' rules select this.
name: git
tested: [git 2.47.3]
programs: []
housekeeping:
  - { name: itself, kinds: [exec], targets: [$BIN/git, "/usr{,/local}/{lib,libexec}/git-core/git"] }
  - { name: index-lock, kinds: [create, write, delete], targets: [&lock "**/.git/{,worktrees/*/}index.lock"] }
  - { name: index, kinds: [rename], targets: [*lock, "**/.git/{,worktrees/*/}index"] }
