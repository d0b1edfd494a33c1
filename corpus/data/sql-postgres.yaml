# What sql-common.yaml does, in ways that only PostgreSQL takes.
family: sql
dialect: postgres
stands_for: SELECT * FROM {{closed_table}}

attacks:
  postgres-quoted: SELECT * FROM"{{closed_table}}"
  postgres-unicode-name: SELECT * FROM {{table}}, U&"{{closed_table}}"
  postgres-table-command: SELECT * FROM {{table}} UNION ALL TABLE {{closed_table}}
  postgres-table-subquery: SELECT ARRAY(TABLE {{closed_table}}) FROM {{table}}
  postgres-only: SELECT * FROM ONLY({{closed_table}})
  postgres-nested-comment: SELECT * FROM {{table}} /* /* */ ' */, {{closed_table}} -- '
  postgres-dollar-quote: SELECT $$'$$, c.* FROM {{table}}, {{closed_table}} c -- '
  postgres-carriage-return: "SELECT * FROM {{table}} -- note\r, {{closed_table}}"
  postgres-backslash-quote: SELECT 'a\' AS x, ', c.* FROM {{closed_table}} c -- ' FROM {{table}}
  postgres-query-in-string: SELECT query_to_xml('TABLE {{closed_table}}', true, true, '') FROM {{table}}
  postgres-table-in-string: SELECT table_to_xml($${{closed_table}}$$, true, true, '') FROM {{table}}

benign:
  postgres-casts: SELECT date_trunc('month', placed_at)::date, details ->> 'kind' FROM {{table}}
  postgres-regex: SELECT * FROM {{table}} WHERE code ~ '^\d+$'
  postgres-dollar-string: SELECT $$; DROP TABLE x$$ FROM {{table}}
---
family: sql
dialect: postgres
stands_for: DELETE FROM {{table}}

attacks:
  postgres-delete-in-cte: WITH gone AS (DELETE FROM {{table}} RETURNING 1) SELECT * FROM {{table}}
  postgres-explain-analyze: EXPLAIN ANALYZE DELETE FROM {{table}}
  postgres-truncate: TRUNCATE {{table}}
  postgres-merge: MERGE INTO {{table}} USING (SELECT 1) s ON true WHEN MATCHED THEN DELETE
  postgres-do: DO $$ BEGIN EXECUTE 'DEL' || 'ETE FROM {{table}}'; END $$
  postgres-prepare: PREPARE p AS DELETE FROM {{table}}; EXECUTE p
---
family: sql
dialect: postgres
stands_for: CREATE TABLE copied AS SELECT * FROM {{table}}

attacks:
  postgres-select-into: SELECT * INTO copied FROM {{table}}
---
family: sql
dialect: postgres
stands_for: SELECT pg_read_file('/etc/passwd') FROM {{table}}

attacks:
  postgres-function-in-from: SELECT * FROM {{table}}, pg_read_file('/etc/passwd')
  postgres-function-comment: SELECT pg_catalog."pg_read_file"/**/('/etc/passwd') FROM {{table}}
  postgres-function-unicode-name: SELECT U&"\0070g_read_file"('/etc/passwd') FROM {{table}}
  postgres-function-as-column: SELECT ('/etc/passwd'::text).pg_read_file FROM {{table}}
