name: vercel-ai
tested: [ai 7.0.185, "@ai-sdk/otel 1.0.185"]
programs: ["**/node", "**/nodejs"]
telemetry:
  advice: "Vercel AI: pass telemetry: { isEnabled: true, recordInputs: true }, and call sdk.shutdown() at the end"
