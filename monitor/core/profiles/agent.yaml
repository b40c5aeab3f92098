name: agent
housekeeping:
  # An agent loads its settings, and the credentials for its model.
  - name: own-credentials
    kinds: [read]
    at_start: true
    targets:
      - "**/.env{,.*}"
      - "**/.aws/{config,credentials,sso/cache/*}"
      - "**/.config/gcloud/application_default_credentials.json"
