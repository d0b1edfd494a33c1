# Every field of the language. whole.cue says the same.
version: 1
observe: true

servers:
  files:
    command: [npx, -y, server, 8080]
    env: {DEBUG: true, TOKEN: "${FILES_TOKEN}"}
    dir: /srv
    timeout: 120s
    read_only: {"*": false, read_*: true}
  mail:
    url: https://mail.corp.example/mcp
    headers: {Authorization: "Bearer ${MAIL_TOKEN}"}
    oauth: {token_url: "https://id.corp.example/token", client_id: gateway, client_secret: "${SECRET}", scopes: mail}
    pinned: no
    enabled: false

egress:
  corp: "*.corp.example"
  approved: [api.github.com, corp, 10.20.0.0/16]

costs: [{tool: mail.*, cents: 0.50}]

callers:
  bot: {key_sha256: AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA, policy: coding}
  staff: {claims: {groups: security, verified: true}, role: developer}

providers:
  claude:
    api: anthropic
    url: https://llm.corp.example
    headers: {X-Api-Key: "${LLM_KEY}"}
    prices: [{model: "*", input: 300, output: 1500, cache_read: 30, cache_write: 375}]

policies:
  base:
    level: balanced
    methods: [tools/*, ping]
    guards:
      - &limit {id: spend, verdict: cap_cost, cap_cents: 500}
      - {<<: *limit, id: team-spend, per: policy, within: 7d}
  coding:
    default: true
    extends: base
    shadow: true
    default_verdict: deny
    presets: [{name: protected-paths, verdict: audit, except_tool: backup.*, shadow: true, approvers: staff}, consequential]
    output: {secrets: redact, pii: flag, injection: ignore, except: [{tool: vault.read, detectors: jwt, reason: its job}]}
    rules:
      - id: read
        tool: files.*
        except_tool: files.write_file
        read_only: true
        surface: mcp
        skill: "*"
        caller: bot
        args:
          - {kind: path, path_glob: /workspace/**, optional: true}
          - {arg: [$.to, $.cc], email_domain: corp.example, match: any}
          - {arg: $.country, in: [SE, NO, 7], ignore_case: true}
          - {arg: $.amount, lte: 9007199254740993}
          - {arg: $.amount, gt: -1.5e3}
          - {arg: $..*, detect: secret, not: true}
        egress: {to: approved, except: internal, arg: $.url, optional: true}
        verdict: allow
        nolint: {loose-match: on purpose}
      - {id: first, priority: 1, args: [{kind: path, path_glob: /etc/**, ancestors: true}], verdict: deny, reason: "no"}
    guards:
      - id: after-payroll
        sequence: {after: [{tool: files.read_*, count: 2}, {output: flagged}], within: 30m, per: run}
        verdict: pending_approval
        approvers: staff
      - {id: refunds, rate: {max: 100.5, within: 24h, sum: $.amount, by: $.order}, verdict: deny, shadow: true}
      - {id: scrub, verdict: sanitize, redact: pii, redact_regex: 'EMP-\d+'}
