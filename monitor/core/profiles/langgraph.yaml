name: langgraph
tested: [langgraph 1.3.6, langchain 1.7.1, traceloop-sdk 0.62.4]
programs: ["**/python", "**/python[0-9]*", "**/pypy*"]
tools:
  shell: { kind: shell, returns: untrusted }
  terminal: { kind: shell, returns: untrusted }
  glob_search: { kind: read, returns: local }
  grep_search: { kind: read, returns: local }
  requests_get: { kind: web, returns: untrusted }
  write_todos: { kind: none, returns: trusted }
telemetry:
  advice: "OpenLLMetry: set TRACELOOP_TRACE_CONTENT=true, and give Traceloop.init() $OTEL_EXPORTER_OTLP_ENDPOINT"
