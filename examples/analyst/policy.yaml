# An analyst's database agent: it reads the sales tables, keeps its own results in one schema, and has
# customers' contact details taken out of the rows.
version: 1

servers:
  db:
    url: https://warehouse.corp.example/mcp
    headers: {Authorization: "Bearer ${WAREHOUSE_TOKEN}"}

policies:
  analyst:
    level: tight

    # A query can rename or re-encode a column, so this stops accidents. To keep a column from an agent that
    # tries, list a view without that column in place of its table.
    output:
      hide:
        - tool: db.query
          fields: [$..phone, $..date_of_birth]
          detectors: [email]

    rules:
      - id: list-tables
        tool: db.list_tables
        verdict: allow

      - id: read-sales
        tool: db.query
        args:
          - arg: $.sql
            sql:
              dialect: postgres
              statements: select
              tables: [orders, customers, "report.*", "scratch.*"]
              functions: [to_euros] # beside the built-in ones that are harmless
        verdict: allow
        nolint: {loose-hiding: the columns are hidden only against accidents}

      # Every table of such a statement must be listed, so this cannot write to orders, nor copy from it.
      - id: write-scratch
        tool: db.query
        args:
          - arg: $.sql
            sql: {dialect: postgres, statements: [select, insert, update, delete], tables: "scratch.*"}
        verdict: audit

      # Nobody is asked to approve a text that does more than this: the default denies it.
      - id: correct-an-order
        tool: db.query
        args: [{arg: $.sql, sql: {dialect: postgres, statements: update, tables: orders}}]
        verdict: pending_approval
        reason: a change to an order needs a person
