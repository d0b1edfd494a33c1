version: 1
policies:
  main:
    rules:
      - {id: reads, tool: "db.*", verdict: allow}
      - {id: ask, tool: pay.send, verdict: pending_approval}
    guards:
      - {id: no-drops, tool: db.drop, verdict: deny, reason: use a migration}
      - {id: two, tool: db.export, rate: {max: 2, within: 3650d}, verdict: deny}
