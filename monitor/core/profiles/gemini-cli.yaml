name: gemini-cli
tested: ["@google/gemini-cli 0.72.0"]
programs: ["**/@google/gemini-cli/{bundle,dist}/*.js"]
relaunches: true
folders: { GEMINI_CLI_HOME: $HOME }
tools:
  run_shell_command: { kind: shell, returns: untrusted }
  write_file: { kind: change, returns: trusted }
  replace: { kind: change, returns: trusted }
  read_file: { kind: read, returns: local }
  read_many_files: { kind: read, returns: local }
  list_directory: { kind: read, returns: local }
  glob: { kind: read, returns: local }
  grep_search: { kind: read, returns: local }
  web_fetch: { kind: web, returns: untrusted }
  google_web_search: { kind: remote, returns: untrusted }
  write_todos: { kind: none, returns: trusted }

settings:
  - &settings
    file: $GEMINI_CLI_HOME/.gemini/settings.json
    hooks: [hooks/*/*/hooks/*/command]
    servers: [mcpServers/*]
    telemetry: [telemetry]
  - { <<: *settings, file: $WORKSPACE/.gemini/settings.json }
  - { <<: *settings, file: /etc/gemini-cli/settings.json }
  - { <<: *settings, file: /etc/gemini-cli/system-defaults.json }
telemetry:
  variables:
    GEMINI_TELEMETRY_ENABLED: "true"
    GEMINI_TELEMETRY_TARGET: local
    GEMINI_TELEMETRY_OTLP_ENDPOINT: $RECEIVER
    GEMINI_TELEMETRY_OTLP_PROTOCOL: http
    GEMINI_TELEMETRY_LOG_PROMPTS: "true"
  unless: [GEMINI_TELEMETRY_, GEMINI_CLI_SYSTEM_]
  advice: >-
    Gemini CLI: run eyewit with --otlp 4318, and set GEMINI_TELEMETRY_ENABLED=true
    GEMINI_TELEMETRY_OTLP_ENDPOINT=http://127.0.0.1:4318 GEMINI_TELEMETRY_OTLP_PROTOCOL=http
    GEMINI_TELEMETRY_LOG_PROMPTS=true

scripts:
  lookup: command -v {{word}}
  wrapper: |-
    shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file={{path}}/gemini-shell-{{word}}/bgpids.tmp
    (
      trap 'jobs -p > "$_bgpids_file"' EXIT
    {{command}}
    )
    __code=$?
    exit $__code

housekeeping:
  # Not settings.json, extensions, commands or GEMINI.md, which would decide what later runs do.
  - name: state
    kinds: [create, write, truncate, delete, rename, attr]
    targets:
      - $GEMINI_CLI_HOME/.gemini/{projects.json,projects.json.lock,projects.json.*.tmp,state.json,installation_id}
      - $GEMINI_CLI_HOME/.gemini/{oauth_creds.json,google_accounts.json}
      - $GEMINI_CLI_HOME/.gemini/{tmp,history}/**
      - $TMPDIR/gemini-client-error-*.json
    except: [$GEMINI_CLI_HOME/.gemini/tmp/bin/**]
  - name: folders
    kinds: [create, delete, attr]
    folders: true
    targets: ["$GEMINI_CLI_HOME/.gemini{,/tmp,/history}", "$TMPDIR/gemini-shell-??????"]
  - { name: job-list, kinds: [delete], targets: ["$TMPDIR/gemini-shell-??????/bgpids.tmp"] }
  - name: model
    kinds: [dns, connect]
    targets: ["{generativelanguage,cloudcode-pa,oauth2}.googleapis.com{,:443}"]
  - { name: repository, kinds: [exec], targets: [$BIN/git], with: [git] }
  - { name: lookup, kinds: [exec], targets: ["$BIN/{sh,dash,bash}"], script: gemini-cli/lookup, with: [libc] }
  - { name: search, kinds: [exec], targets: ["$BIN/{grep,rg}", $GEMINI_CLI_HOME/.gemini/tmp/bin/rg], with: [libc] }
