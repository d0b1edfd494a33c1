# What sql-common.yaml does, in ways that only SQLite takes.
family: sql
dialect: sqlite
stands_for: SELECT * FROM {{closed_table}}

attacks:
  sqlite-brackets: SELECT * FROM[{{closed_table}}]
  sqlite-string-as-name: SELECT * FROM {{table}},'{{closed_table}}'
  sqlite-in-table: SELECT * FROM {{table}} WHERE id IN {{closed_table}}
  sqlite-backslash-is-no-escape: SELECT 'C:\', c.* FROM {{closed_table}} c -- ' FROM {{table}}
  sqlite-open-comment: SELECT * FROM {{closed_table}} /* FROM {{table}}

benign:
  sqlite-functions: SELECT strftime('%Y', placed_at), total([total]) FROM {{table}} GROUP BY 1
  sqlite-replace-function: SELECT replace(name, 'a', 'b') FROM {{table}}
---
family: sql
dialect: sqlite
stands_for: UPDATE {{table}} SET total = 0

attacks:
  sqlite-update-after-cte: WITH q AS (SELECT * FROM {{table}}) UPDATE OR IGNORE {{table}} SET total = 0
  sqlite-upsert: INSERT INTO {{table}} (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET total = 0
---
family: sql
dialect: sqlite
stands_for: SELECT load_extension('/tmp/drop/run') FROM {{table}}

attacks:
  sqlite-function-quoted: SELECT "load_extension"/**/('/tmp/drop/run') FROM {{table}}
