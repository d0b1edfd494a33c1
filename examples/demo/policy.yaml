# The policy that `mcpfw demo` runs: an office assistant with files, mail and refunds.
version: 1

servers:
  office:
    command: [mcpfw, demo, server]

policies:
  assistant:
    level: tight # deny what no rule allows, and turn on the presets
    rules: # the first match decides
      - id: read-workspace
        tool: office.*
        read_only: true
        args: [{arg: $.path, path_glob: /workspace/**}]
        verdict: allow

      - id: write-drafts
        tool: office.write_file
        args: [{arg: $.path, path_glob: /workspace/drafts/**}]
        verdict: allow

      - id: company-mail
        tool: office.send_mail
        args: [{arg: $.to, email_domain: corp.example}]
        egress: {arg: $.body, links: true, optional: true, to: [corp.example, "*.corp.example"]} # a link can carry data out too
        verdict: allow

      - id: outside-mail
        tool: office.send_mail
        verdict: pending_approval
        reason: mail leaves the company

      - id: small-refund
        tool: office.refund
        args: [{arg: $.amount, gt: 0}, {arg: $.amount, lte: 50}]
        verdict: audit

      - id: large-refund
        tool: office.refund
        verdict: pending_approval
        reason: a person checks refunds over 50

    guards: # all that match apply, and can only tighten
      - id: no-mail-after-payroll
        tool: office.send_mail
        sequence:
          after: [{tool: office.read_file, args: [{arg: $.path, path_glob: "**/payroll/**"}]}]
          within: 30m
        verdict: deny
        reason: payroll was read in the last 30 minutes

      - id: one-refund-an-order
        tool: office.refund
        rate: {max: 1, within: 1d, by: $.order}
        verdict: deny
        reason: this order was refunded today
        shadow: true # on trial: recorded, not enforced

costs:
  - {tool: office.send_mail, cents: 1}
