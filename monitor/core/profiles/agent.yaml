# What holds for any agent.
name: agent
models:
  - api.anthropic.com
  - api.cohere.com
  - api.deepseek.com
  - api.groq.com
  - api.mistral.ai
  - api.openai.com
  - generativelanguage.googleapis.com
  - openrouter.ai
housekeeping:
  # An agent loads its settings, and the credentials for its model.
  - name: own-credentials
    kinds: [read]
    at_start: true
    targets:
      - "**/.env{,.*}"
      - "**/.aws/{config,credentials,sso/cache/*}"
      - "**/.config/gcloud/application_default_credentials.json"
