# The sandbox, which works in a mount namespace of its own. Only other profiles' rules select this.
name: bubblewrap
tested: [the build in @openai/codex 0.177.4]
programs: []
housekeeping:
  - name: user-map
    kinds: [write]
    targets: ["/proc/*/{uid_map,gid_map,setgroups}"]

  - { name: mounts, kinds: [mount], cut: true, targets: ["**"] }

  # Empty files and folders to mount on, and links, in its new root.
  - name: mount-points
    kinds: [create, link, attr]
    cut: true
    targets: ["{/tmp,…}/{newroot,oldroot}{,/**}", "/dev/{null,zero,full,random,urandom,tty}"]
