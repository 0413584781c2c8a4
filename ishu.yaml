# yaml-language-server: $schema=ishu.schema.json
#
# An entry marked `optional` turns on once its variables are set. .env.example lists them.
version: 1

models:
  main: # tried in order
    - api: openai-chat # Ollama, vLLM, llama.cpp, OpenRouter and the like
      base_url: ${MODEL_BASE_URL}
      api_key: ${OPENAI_API_KEY:-}
      model: ${MODEL_NAME:-default}
      optional: true
    - api: openai-responses
      # A key that is meant for another server must not go to OpenAI.
      unless: ${MODEL_BASE_URL:-}
      api_key: ${OPENAI_API_KEY}
      model: ${MODEL_NAME:-gpt-6.2-sol}
      optional: true
    - api: anthropic
      api_key: ${ANTHROPIC_API_KEY}
      model: claude-sonnet-5-6
      optional: true
    - api: openai-chat
      base_url: https://api.cloudflare.com/client/v4/accounts/${CLOUDFLARE_ACCOUNT_ID}/ai/v1
      api_key: ${CLOUDFLARE_API_TOKEN}
      model: "@cf/moonshotai/kimi-k2.7-code"
      max_output_tokens: 16000
      reasoning_echo: reasoning
      session_header: x-session-affinity
      optional: true

slack:
  bot_token: ${SLACK_BOT_TOKEN}
  app_token: ${SLACK_APP_TOKEN}
  api_url: ${SLACK_API_URL:-https://slack.com/api/}
  prompts: # suggested in the assistant panel
    - {title: Health, message: /health}
    - {title: A full disk, message: "What do I do when a disk is full?"}
    - {title: Things to try, message: /demo}
  optional: true

github:
  token: ${GITHUB_TOKEN} # or app_id and private_key, for an App
  api_url: ${GITHUB_API_URL:-https://api.github.com}
  repositories:
    - repository: ${GITHUB_REPOSITORY} # OWNER/NAME
  optional: true

tiers: # a person has the last tier that names them
  basic:
    members:
      - slack:everyone # full members: no guests, outsiders or bots
    tools: [runbook_search, runbook_read, skill_read, memories, block_info, read_channel, demo, tools, thread, version, status]
  elastic: # also reads logs and metrics, and searches Slack
    extends: basic
    members:
      # - slack:S0123456789
    tools:
      - prometheus_*
      - get_service_health
      - get_top_errors
      - get_latency
      - get_worst_endpoints
      - list_alerts
      - list_silences
      - es_query
      - loki_*
      - probe_*
      - status_page
      - search_slack
      - jobs
  privileged:
    extends: elastic
    members: # `/ishu whoami` shows your id
      # - slack:U0123456789
    tools: ["*"]

approvals:
  approvers: [privileged]
  expires: 10m

tools:
  bash: # a sandbox with no network; policies/ decides what runs unasked
    kind: shell
  metrics:
    kind: prometheus
    url: ${PROMETHEUS_URL}
    token: ${PROMETHEUS_TOKEN:-}
    optional: true
  alertmanager:
    kind: alertmanager
    url: ${ALERTMANAGER_URL}
    optional: true
  elasticsearch: # or OpenSearch
    kind: elasticsearch
    url: ${ELASTICSEARCH_URL}
    api_key: ${ELASTICSEARCH_API_KEY:-}
    optional: true
  loki:
    kind: loki
    url: ${LOKI_URL}
    optional: true
  analytics:
    kind: plausible
    api_key: ${PLAUSIBLE_API_KEY}
    site: ${PLAUSIBLE_SITE_ID}
    optional: true
  hub:
    kind: huggingface
    token: ${HF_TOKEN}
    optional: true
  mongodb:
    kind: mongodb
    url: ${MONGODB_URL}
    optional: true
  athena: # with AWS's usual variables, profile or role
    kind: athena
    database: ${ATHENA_DATABASE}
    workgroup: ${ATHENA_WORKGROUP:-primary}
    optional: true
  duckdb:
    kind: duckdb
    folder: ${DUCKDB_FOLDER}
    optional: true
  search:
    kind: web_search
    api_key: ${TAVILY_API_KEY}
    optional: true
  # These three need no variable. Each reaches public addresses that the model chooses.
  probes: {kind: probes}
  status_pages: {kind: statuspage, pages: {}}
  # fetch: {kind: web_fetch}
  dead_man_ping: # for schedules/dead-man.yaml
    kind: http
    description: Tell the outside monitor that Ishu is alive.
    url: ${DEAD_MAN_URL}
    optional: true

alerts: # deploy/prometheus in Ishu's repository has the other end
  token: ${ALERTS_TOKEN}
  channel: ${ALERTS_CHANNEL:-}
  tier: elastic
  steps: # for an alert that has no runbook
    health:
      tool: get_service_health
      when: "'get_service_health' in tools"
      with: {service: "{{ alert.service }}"}
    runbooks:
      tool: runbook_search
      with: {query: "{{ alert.name ~ ' ' ~ (alert.summary or '') }}"}
  optional: true

web: # with no address, `View trace` sends a file
  url: ${PUBLIC_URL:-}

backup: # every 6 hours; an empty state folder restores itself from the newest
  bucket: ${BACKUP_BUCKET}
  url: ${BACKUP_URL:-}
  region: ${BACKUP_REGION:-}
  access_key_id: ${BACKUP_ACCESS_KEY_ID:-}
  secret_access_key: ${BACKUP_SECRET_ACCESS_KEY:-}
  optional: true

# Your own sites. /health and the watches under schedules/ probe them.
domains: []

# `ishu hosts add web-1 ishu@10.0.0.11` prints an entry for this section.
hosts: {}

profiles:
  # For a team with no Slack: `ishu run --profile github-only`. It reaches nothing but GitHub.
  github-only:
    github:
      optional: false
      handle: ${GITHUB_HANDLE:-ishu}
      poll: ${GITHUB_POLL:-1m}
      webhook_secret: ${GITHUB_WEBHOOK_SECRET:-}
    tiers:
      basic: {members: []}
      elastic: null
      privileged:
        extends: basic
        members: [github:@write] # people with write access to the repository
    git: {proposals: false}
    slack: null
    alerts: null
    backup: null
    schedules: null
    commands: null
    tools: null
    mcp: null
    hosts: null
    policies: {changes: null, diagnostics: null, forbidden: null} # these are about the shell
