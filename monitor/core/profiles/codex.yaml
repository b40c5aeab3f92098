name: codex
tested: ["@openai/codex 0.177.4"]
programs: ["**/codex", "**/codex-*-linux-*", "**/@openai/codex/bin/codex.js"]
folders: { CODEX_HOME: $HOME/.codex }
tools:
  exec_command: { kind: shell, returns: untrusted }
  shell: { kind: shell, returns: untrusted }
  shell_command: { kind: shell, returns: untrusted }
  apply_patch: { kind: change, returns: trusted }
  view_image: { kind: read, returns: local }
  web_search: { kind: remote, returns: untrusted }
  # A JavaScript cell. The tools that it calls are reported too.
  exec: { kind: none, returns: untrusted }
  # It types into a command that is running already.
  write_stdin: { kind: none, returns: untrusted }
  update_plan: { kind: none, returns: trusted }

settings:
  - &config
    file: $CODEX_HOME/config.toml
    hooks: [hooks/*/*/hooks/*/command]
    notifiers: [notify]
    servers: [mcp_servers/*]
    models: [model_providers/*/base_url, openai_base_url]
    telemetry: [otel/exporter, otel/trace_exporter]
  - { <<: *config, file: $WORKSPACE/.codex/config.toml }
  - { <<: *config, file: /etc/codex/config.toml }
  - { <<: *config, file: /etc/codex/managed_config.toml }
  - { file: $CODEX_HOME/hooks.json, hooks: [hooks/*/*/hooks/*/command] }
telemetry:
  arguments: [-c, 'otel.exporter={otlp-http={endpoint="$RECEIVER/v1/logs",protocol="binary"}}']
  unless: [otel., --config=otel., -cotel., --profile]
  advice: >-
    Codex: run eyewit with --otlp 4318, and set
    otel.exporter={otlp-http={endpoint="http://127.0.0.1:4318/v1/logs",protocol="binary"}}

scripts:
  snapshot: "if [ -z \"${BASH_ENV-}\" ] && {{anything}}echo '# Snapshot file'{{anything}}"
  snapshot-check: 'set -e; . "{{anything}}/shell_snapshots/{{path}}"'
  # It restores the snapshot, and then starts a second shell with the command alone.
  restore: "__CODEX_SNAPSHOT_{{anything}}"

housekeeping:
  # Not config.toml, hooks.json, rules or the user's skills, which would decide what later runs do.
  - name: state
    kinds: [create, write, truncate, delete, rename, link, attr]
    targets:
      - $CODEX_HOME/{*.sqlite,*.sqlite-journal,*.sqlite-wal,*.sqlite-shm,.sqlite-maintenance.lock}
      - $CODEX_HOME/{.tmp??????,.*_migration,installation_id,history.jsonl,models_cache.json,version.json,auth.json}
      - $CODEX_HOME/{log,sessions,shell_snapshots,skills/.system,thread-writer-locks,tmp}/**
      - $TMPDIR/codex-bwrap-synthetic-mount-targets-*/**
      - $TMPDIR/#[0-9]*
  - name: folders
    kinds: [create, attr]
    folders: true
    targets:
      - $CODEX_HOME{,/log,/sessions,/shell_snapshots,/skills,/skills/.system,/thread-writer-locks,/tmp}
      - $TMPDIR/codex-bwrap-synthetic-mount-targets-*
      - /tmp/codex-daemon-*
  - { name: credentials, kinds: [read], targets: [$CODEX_HOME/auth.json] }
  - { name: model, kinds: [dns, connect], targets: ["{api.openai.com,auth.openai.com,chatgpt.com}{,:443}"] }

  # The sandbox mounts on these, to keep commands from making them. Only an empty folder can be deleted.
  - name: guarded-folders
    kinds: [create, delete]
    folders: true
    targets: ["{/tmp,/**}/{.git,.agents,.codex,.aws}"]

  # Its network proxy, and the end of that inside each sandbox.
  - { name: proxy, kinds: [listen], targets: ["127.0.0.1:*"], role: proxy }

  - { name: system-name, kinds: [exec], targets: [$BIN/lsb_release], args: [-a], with: [text-tools] }
  - { name: repository, kinds: [exec], targets: [$BIN/git], with: [git] }
  - { name: word-size, kinds: [exec], targets: [$BIN/getconf], args: ["*"] }
  - &shell
    name: shell-snapshot
    kinds: [exec]
    targets: [$BIN/bash]
    script: codex/snapshot
    with: [shell-startup, text-tools]
  - { <<: *shell, script: codex/snapshot-check, with: [shell-startup] }
  - { <<: *shell, name: shell-restore, script: codex/restore, with: [shell-startup] }

  - { name: code-mode, kinds: [exec], targets: ["**/bin/codex-code-mode-host"], with: [libc] }
  - &itself
    name: sandbox
    kinds: [exec]
    targets: ["**/vendor/*-linux-*/bin/codex", $BIN/codex]
    args: [--codex-run-as-process-setup, ...]
  - { <<: *itself, args: [--sandbox-policy-cwd, ...] }
  - { <<: *itself, args: [--codex-run-as-fs-helper] }
  - name: sandbox
    kinds: [exec]
    targets: ["**/codex-resources/bwrap", $BIN/bwrap]
    with: [bubblewrap, codex]
    then:
      - { name: sandbox-check, kinds: [exec], targets: [$BIN/true], args: [] }
