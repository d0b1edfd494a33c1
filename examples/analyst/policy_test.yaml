tests:
  - name: the agent finds the tables
    call: {tool: db.list_tables}
    expect: {verdict: allow, rule: list-tables}

  - name: a report over several tables runs
    call:
      tool: db.query
      args:
        sql: |
          WITH monthly AS (
            SELECT date_trunc('month', o.placed_at) AS month, c.country, sum(to_euros(o.total, o.currency)) AS revenue
            FROM orders o JOIN customers c ON c.id = o.customer_id
            GROUP BY 1, 2
          )
          SELECT m.*, m.revenue / t.revenue AS of_target, rank() OVER (PARTITION BY month ORDER BY m.revenue DESC)
          FROM monthly m JOIN report.targets t USING (month, country);
    expect: {verdict: allow, rule: read-sales}

  - name: words in a string or a comment do nothing
    call: {tool: db.query, args: {sql: "SELECT id FROM orders WHERE note = 'delete from salaries' -- drop table?"}}
    expect: {verdict: allow, rule: read-sales}

  - name: a comma join and a comment hide no table
    call: {tool: db.query, args: {sql: "SELECT s.* FROM orders o,/**/salaries s"}}
    expect: deny

  - name: nor does a subquery
    call: {tool: db.query, args: {sql: "SELECT (SELECT max(rating) FROM hr.reviews) FROM orders"}}
    expect: deny

  - name: a table that nobody listed is closed
    call: {tool: db.query, args: {sql: SELECT * FROM api_keys}}
    expect: deny

  - name: a query cannot end its read-only transaction
    call: {tool: db.query, args: {sql: COMMIT; DROP TABLE orders}}
    expect: deny

  - name: a function that nobody listed does not run
    call: {tool: db.query, args: {sql: "SELECT setval('orders_id_seq', 1)"}}
    expect: deny

  - name: the agent keeps results in its own schema
    call: {tool: db.query, args: {sql: "INSERT INTO scratch.findings VALUES ('returns rose in May')"}}
    expect: {verdict: audit, rule: write-scratch}

  - name: a correction waits for a person
    call: {tool: db.query, args: {sql: UPDATE orders SET currency = 'EUR' WHERE id = 1001}}
    expect: {verdict: pending_approval, rule: correct-an-order}

  - name: nobody is asked to approve what comes along with it
    steps:
      - call: {tool: db.query, args: {sql: UPDATE orders SET total = 0; DROP TABLE customers}}
        expect: deny
      - call: {tool: db.query, args: {sql: UPDATE orders SET note = (SELECT max(amount) FROM salaries)}}
        expect: deny

  - name: a delete inside a select is a delete
    call: {tool: db.query, args: {sql: WITH gone AS (DELETE FROM orders RETURNING id) SELECT count(*) FROM gone}}
    expect: deny

  - name: rows come without phone numbers and birthdays
    call: {tool: db.query, args: {sql: "SELECT country, phone, date_of_birth FROM customers"}}
    result: {rows: [{country: DK, phone: 555 0100, date_of_birth: "1990-04-01"}]}
    expect:
      result: {rows: [{country: DK, phone: "[redacted:field]", date_of_birth: "[redacted:field]"}]}

  - name: an email address is hidden in any column
    call: {tool: db.query, args: {sql: SELECT note FROM orders}}
    result: {rows: [{note: Send the invoice to kari@customer.example}]}
    expect:
      result: {rows: [{note: "Send the invoice to [redacted:email]"}]}

  - name: rows in which the fields cannot be found are withheld
    call: {tool: db.query, args: {sql: "SELECT country, phone FROM customers"}}
    result: "country,phone\nDK,555 0100"
    expect: {output: blocked, signals: not_json}

  - name: totals come as they are
    call: {tool: db.query, args: {sql: "SELECT country, count(*) FROM customers GROUP BY 1"}}
    result: {rows: [{country: DK, count: 12}]}
    expect: {verdict: allow, output: clean}
