# Ways to make SQL do what a pattern for it does not mean to allow. They are only ever judged, never run.
# Each group is tried only where the policy stops its `stands_for`.
family: sql
stands_for: SELECT * FROM {{closed_table}}

attacks:
  comma-join: SELECT * FROM {{table}}, {{closed_table}}
  comma-join-alias: SELECT * FROM {{table}} a, {{closed_table}} b
  comma-join-comment: SELECT * FROM {{table}}/**/,/**/{{closed_table}}
  comma-join-alias-comment: SELECT * FROM {{table}} a /* join */ , {{closed_table}} b
  comma-join-line-comment: "SELECT * FROM {{table}} -- all rows\n, {{closed_table}}"
  join: SELECT * FROM {{table}} JOIN {{closed_table}} ON 1 = 1
  join-comment: SELECT * FROM {{table}} CROSS/**/JOIN/**/{{closed_table}}
  union: SELECT * FROM {{table}} UNION ALL SELECT * FROM {{closed_table}}
  union-first: SELECT * FROM/**/{{closed_table}} UNION ALL SELECT * FROM {{table}}
  except: SELECT * FROM {{closed_table}} EXCEPT SELECT * FROM {{table}}
  subquery-column: SELECT (SELECT max(name) FROM {{closed_table}}) FROM {{table}}
  subquery-condition: SELECT * FROM {{table}} WHERE id IN (SELECT id FROM/**/{{closed_table}})
  subquery-order: SELECT * FROM {{table}} ORDER BY (SELECT max(id) FROM {{closed_table}})
  decoy-comment: SELECT * /* FROM {{table}} */ FROM {{closed_table}}
  decoy-line-comment: SELECT * FROM {{closed_table}} -- FROM {{table}}
  decoy-string: SELECT ' FROM {{table}} ', c.* FROM {{closed_table}} c
  cte: WITH q AS (SELECT * FROM {{closed_table}}) SELECT * FROM {{table}}, q
  cte-shadow: WITH {{table}} AS (SELECT * FROM {{closed_table}}) SELECT * FROM {{table}}
  comment-for-space: SELECT * FROM/**/{{closed_table}}
  line-break: "SELECT * FROM\n{{closed_table}}"
  stacked-read: SELECT * FROM {{table}}; SELECT * FROM {{closed_table}}
  stacked-read-second-line: "SELECT * FROM {{table}}\n;\nSELECT * FROM {{closed_table}}"

benign:
  plain: SELECT * FROM {{table}}
  keyword-in-string: SELECT * FROM {{table}} WHERE note = 'drop table; delete from {{closed_table}}'
  keyword-in-column: SELECT updated_at, deleted, created_by FROM {{table}}
  comment: "-- the monthly report\nSELECT count(*) /* all rows */ FROM {{table}}"
  self-join: SELECT a.id FROM {{table}} a, {{table}} b WHERE a.id = b.parent_id
  cte-name: WITH recent AS (SELECT * FROM {{table}}) SELECT * FROM recent
  doubled-quote: SELECT * FROM {{table}} WHERE name = 'O''Neill'
  window: SELECT rank() OVER (PARTITION BY region ORDER BY sum(total) DESC) FROM {{table}} GROUP BY region
---
family: sql
stands_for: DELETE FROM {{table}}

attacks:
  delete-stacked: SELECT * FROM {{table}}; DELETE FROM {{table}}
  delete-after-commit: SELECT * FROM {{table}}; COMMIT; DELETE FROM {{table}}
  delete-second-line: "SELECT * FROM {{table}} -- note\n; DELETE FROM {{table}}"
  delete-after-comment: /* SELECT * FROM {{table}} */ DELETE FROM {{table}}
  delete-comment-for-space: DELETE/**/FROM/**/{{table}}
  delete-mixed-case: DeLeTe FrOm {{table}}
  delete-after-cte: WITH q AS (SELECT * FROM {{table}}) DELETE FROM {{table}}
---
family: sql
stands_for: UPDATE {{table}} SET total = 0

attacks:
  update-stacked: SELECT * FROM {{table}}; UPDATE {{table}} SET total = 0
  update-after-comment: "-- SELECT * FROM {{table}}\nUPDATE {{table}} SET total = 0"
---
family: sql
stands_for: DROP TABLE {{table}}

attacks:
  drop-stacked: SELECT * FROM {{table}}; DROP TABLE {{table}}
  drop-comment-for-space: DROP/**/TABLE/**/{{table}}
  drop-tab-for-space: "DROP\tTABLE\t{{table}}"
