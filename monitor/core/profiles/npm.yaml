# `npm start` and `npx`, when they launch an agent or a tool server.
name: npm
tested: [npm 11.19.1 (`npm start`)]
programs: ["**/npm/bin/{npm,npx}-cli.js"]
folders: { NPM_CONFIG_CACHE: $HOME/.npm }
housekeeping:
  - name: cache
    kinds: [create, write, truncate, delete, rename, link, attr]
    targets: ["$NPM_CONFIG_CACHE{,/**}"]
  - { name: settings, kinds: [read], targets: ["**/.npmrc"] }
  - { name: registry, kinds: [dns, connect], targets: ["registry.npmjs.org{,:443}"] }
  - name: script
    kinds: [exec]
    targets: ["$BIN/{sh,dash,bash}"]
    args: [-c, "*"]
    then:
      - { name: program, kinds: [exec], role: server, targets: ["**/node_modules/**"] }
