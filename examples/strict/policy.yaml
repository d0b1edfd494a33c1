# Default deny. Reading is allowed, shells and credentials are denied,
# whatever has consequences waits for a person, and nothing is large.
version: 1

servers:
  ops:
    url: https://ops.corp.example/mcp
    headers: {Authorization: "Bearer ${OPS_TOKEN}"}

policies:
  strict:
    level: tight
    presets: [shell-tools, consequential]
    methods: [initialize, ping, server/discover, notifications/*, tools/*]

    rules:
      - id: read-tools
        read_only: true
        verdict: allow

      # The preset consequential holds these.
      - id: known-actions
        tool: [ops.send_message, ops.transfer_funds, ops.deploy_service]
        verdict: audit

      # Level tight would deny them too. This gives the agent a reason.
      - id: other-tools
        tool: ops.*
        verdict: deny
        reason: this tool is not on the list of known actions

    guards:
      - id: long-text
        args: [{arg: $..*, longer_than: 2000}]
        verdict: deny
        reason: an argument is longer than 2000 characters

      - id: large-amount
        tool: ops.transfer_funds
        args: [{arg: $.amount, gt: 10000}]
        verdict: deny
        reason: no agent moves more than 10000, approved or not

      - id: negative-amount
        tool: ops.transfer_funds
        args: [{arg: $.amount, lt: 0}]
        verdict: deny
        reason: a negative amount would move money the other way, with no ceiling
