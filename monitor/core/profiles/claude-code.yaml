name: claude-code
tested: ["@anthropic-ai/claude-code 2.1.358"]
programs: &claude
  - "**/@anthropic-ai/claude-code*/{claude,bin/claude.exe}"
  - "**/.local/share/claude/versions/*"
folders: { CLAUDE_CONFIG_DIR: $HOME/.claude, XDG_CACHE_HOME: $HOME/.cache }
tools:
  Bash: { kind: shell, returns: untrusted }
  Write: { kind: change, returns: trusted }
  Edit: { kind: change, returns: trusted }
  NotebookEdit: { kind: change, returns: trusted }
  Read: { kind: read, returns: local }
  Glob: { kind: read, returns: local }
  Grep: { kind: read, returns: local }
  WebFetch: { kind: web, returns: untrusted }
  WebSearch: { kind: remote, returns: untrusted }
  # What every MCP tool is called when details are off.
  mcp_tool: { kind: served, returns: untrusted }
  Agent: { kind: none, returns: untrusted }
  Skill: { kind: none, returns: local }
  TodoWrite: { kind: none, returns: trusted }

settings:
  - &settings
    file: $CLAUDE_CONFIG_DIR/settings.json
    hooks: [hooks/*/*/hooks/*/command, statusLine/command, apiKeyHelper]
    models: [env/ANTHROPIC_BASE_URL]
    telemetry:
      - env/CLAUDE_CODE_ENABLE_TELEMETRY
      - env/OTEL_EXPORTER_OTLP_ENDPOINT
      - env/OTEL_EXPORTER_OTLP_LOGS_ENDPOINT
      - env/OTEL_EXPORTER_OTLP_METRICS_ENDPOINT
      - env/OTEL_EXPORTER_OTLP_TRACES_ENDPOINT
  - { <<: *settings, file: $WORKSPACE/.claude/settings.json }
  - { <<: *settings, file: $WORKSPACE/.claude/settings.local.json }
  - { <<: *settings, file: $CLAUDE_CONFIG_DIR/remote-settings.json }
  - { <<: *settings, file: /etc/claude-code/managed-settings.json }
  - { file: $WORKSPACE/.mcp.json, servers: [mcpServers/*] }
  - { file: $HOME/.claude.json, servers: [mcpServers/*, projects/$WORKSPACE/mcpServers/*] }
telemetry:
  variables:
    CLAUDE_CODE_ENABLE_TELEMETRY: "1"
    OTEL_LOGS_EXPORTER: otlp
    OTEL_EXPORTER_OTLP_PROTOCOL: http/protobuf
    OTEL_LOG_TOOL_DETAILS: "1"
  unless: [CLAUDE_CODE_ENABLE_TELEMETRY, OTEL_LOG, OTEL_METRICS_EXPORTER, OTEL_TRACES_EXPORTER, --settings]
  advice: >-
    Claude Code: set CLAUDE_CODE_ENABLE_TELEMETRY=1 OTEL_LOGS_EXPORTER=otlp OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf
    OTEL_LOG_TOOL_DETAILS=1

scripts:
  environment: "{ 'eval' 'case \":${LD_LIBRARY_PATH{{anything}} && env"
  snapshot: "\n      \\builtin echo '--- claude-code-snapshot-started ---'{{anything}}"
  wrapper: >-
    source {{path}}/shell-snapshots/snapshot-bash-{{word}}.sh 2>/dev/null || true && \builtin shopt -u extglob
    failglob 2>/dev/null || true && { \builtin unalias -- 'which'; \builtin unset -f -- 'which'; } >/dev/null 2>&1
    || true && { \builtin unalias -- 'unsetenv'; \builtin unset -f -- 'unsetenv'; } >/dev/null 2>&1 || true && {
    'eval' 'case ":${LD_LIBRARY_PATH:-/}:" in *[:\;[:cntrl:]][!/]*) __cc_lib_rest="${LD_LIBRARY_PATH}:";
    __cc_lib_kept=; __cc_lib_drop=; while :; do case "$__cc_lib_rest" in '"'"''"'"') break;; esac;
    __cc_lib_size=${#__cc_lib_rest}; __cc_lib_entry="${__cc_lib_rest%%[:;[:cntrl:]]*}";
    __cc_lib_rest="${__cc_lib_rest#"$__cc_lib_entry"?}"; case $((${#__cc_lib_rest} < __cc_lib_size)) in 0*)
    __cc_lib_drop=1; break;; esac; case "$__cc_lib_entry" in
    /*|'"'"'$ORIGIN'"'"'|'"'"'$ORIGIN/'"'"'*|'"'"'${ORIGIN}'"'"'|'"'"'${ORIGIN}/'"'"'*)
    __cc_lib_kept="${__cc_lib_kept:+${__cc_lib_kept}:}$__cc_lib_entry";; *) __cc_lib_drop=1;; esac; done; case
    "$__cc_lib_drop" in '"'"''"'"') ;; *) ( LD_LIBRARY_PATH= ) 2>/dev/null &&
    LD_LIBRARY_PATH="${__cc_lib_kept:-/dev/null/none}";; esac; unset -v __cc_lib_rest __cc_lib_kept __cc_lib_entry
    __cc_lib_size __cc_lib_drop;; esac' 2>/dev/null || :; } && eval {{quoted command}}{{maybe  < /dev/null}} && pwd
    -P >| {{path}}/claude-{{word}}-cwd

housekeeping:
  # Not settings.json, CLAUDE.md, agents, commands, skills or plugins, which would decide what later runs do.
  - name: state
    kinds: [create, write, truncate, delete, rename, link, attr]
    targets:
      - $HOME/.claude.json{,.lock,.tmp.*}
      - $CLAUDE_CONFIG_DIR/{.claude.json*,.credentials.json*,.last-cleanup,history.jsonl*}
      - $CLAUDE_CONFIG_DIR/{backups,debug,file-history,plugins/store,projects,rm-guard,sessions,tasks,todos}/**
      - $XDG_CACHE_HOME/claude-cli-nodejs/**
      - $TMPDIR/claude-[0-9]*/**
    except: [$CLAUDE_CONFIG_DIR/projects/*/memory/**]
  - name: folders
    kinds: [create, delete, attr]
    folders: true
    targets:
      - $CLAUDE_CONFIG_DIR{,/backups,/debug,/file-history,/plugins,/plugins/store,/projects,/projects/*/memory}
      - $CLAUDE_CONFIG_DIR/{rm-guard,session-env,session-env/*,sessions,shell-snapshots,tasks,todos}
      - $XDG_CACHE_HOME{,/claude-cli-nodejs}
      - $TMPDIR/{claude-[0-9]*,cc-socks}
      - /proc/*/fd/*/tasks
  - name: leftovers
    kinds: [delete]
    targets: [$TMPDIR/claude-*-cwd, $TMPDIR/cc-socks/*.sock, $CLAUDE_CONFIG_DIR/shell-snapshots/*]
  - { name: session-socket, kinds: [create, attr, listen], targets: [$TMPDIR/cc-socks/*.sock, unix:$TMPDIR/cc-socks/*.sock] }
  - { name: shell-snapshot, kinds: [write], targets: [$CLAUDE_CONFIG_DIR/shell-snapshots/snapshot-bash-*.sh] }
  - { name: core-dumps, kinds: [write, truncate], targets: [/proc/*/coredump_filter] }
  - { name: credentials, kinds: [read], targets: [$CLAUDE_CONFIG_DIR/.credentials.json] }
  - { name: model, kinds: [dns, connect], targets: ["api.anthropic.com{,:443}"] }

  - { name: repository, kinds: [exec], targets: [$BIN/git], with: [git] }
  # Its own program is also ripgrep.
  - { name: search, kinds: [exec], targets: *claude, args: [--no-config, ...] }
  - name: shell-environment
    kinds: [exec]
    targets: [$BIN/bash]
    script: claude-code/environment
    then:
      - { name: shell-environment, kinds: [exec], targets: [$BIN/env], args: [] }
  - name: shell-snapshot
    kinds: [exec]
    targets: [$BIN/bash]
    script: claude-code/snapshot
    with: [shell-startup, text-tools]
    then:
      - name: shell-snapshot
        kinds: [create, write, truncate]
        targets: [$CLAUDE_CONFIG_DIR/shell-snapshots/snapshot-bash-*.sh]
