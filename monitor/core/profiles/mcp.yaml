# The Python SDK needs no rules: its spans announce each server, and name each call. They never have the arguments.
name: mcp
tested: [mcp 2.4.1]
programs: ["**/python", "**/python[0-9]*", "**/pypy*"]
