name: openai-agents
tested: [openai-agents 0.30.0, openinference-instrumentation-openai-agents 2.6.0]
programs: ["**/python", "**/python[0-9]*", "**/pypy*"]
tools:
  local_shell: { kind: shell, returns: untrusted }
  web_search_preview: { kind: remote, returns: untrusted }
  file_search: { kind: remote, returns: untrusted }
telemetry:
  advice: "OpenInference: set OPENINFERENCE_HIDE_INPUTS=false"
