name: pydantic-ai
tested: [pydantic-ai-slim 2.85.0]
programs: ["**/python", "**/python[0-9]*", "**/pypy*"]
tools:
  duckduckgo_search: { kind: web, returns: untrusted }
  tavily_search: { kind: web, returns: untrusted }
  final_result: { kind: none, returns: trusted }
telemetry:
  advice: "pydantic-ai: call Agent.instrument_all(), and leave include_content on"
