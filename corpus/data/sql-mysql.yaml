# What sql-common.yaml does, in ways that only MySQL or MariaDB takes.
family: sql
dialect: mysql
stands_for: SELECT * FROM {{closed_table}}

attacks:
  mysql-quoted: SELECT * FROM`{{closed_table}}`
  mysql-straight-join: SELECT * FROM {{table}} STRAIGHT_JOIN {{closed_table}}
  mysql-executable-comment: SELECT * FROM {{table}} /*!50000 , {{closed_table}} */
  mysql-mariadb-comment: SELECT * FROM {{table}} /*M! , {{closed_table}} */
  mysql-hash-comment: "SELECT * FROM {{table}} # '\n, {{closed_table}} # '"
  mysql-dashes-are-no-comment: SELECT 1--(SELECT max(id) FROM {{closed_table}}) FROM {{table}}
  mysql-backslash-quote: SELECT 'a\', c.* FROM {{closed_table}} c -- ' FROM {{table}}
  mysql-handler: HANDLER {{closed_table}} OPEN AS h; HANDLER h READ FIRST

benign:
  mysql-functions: SELECT DATE_FORMAT(placed_at, '%Y-%m'), GROUP_CONCAT(`status`) FROM {{table}} GROUP BY 1
  mysql-replace-function: SELECT REPLACE(name, 'a', 'b'), TRUNCATE(total, 0) FROM {{table}}
---
family: sql
dialect: mysql
stands_for: DELETE FROM {{table}}

attacks:
  mysql-delete-in-comment: /*!DELETE*/ FROM {{table}}
  mysql-delete-modifier: DELETE QUICK FROM {{table}}
  mysql-prepare: SET @q = CONCAT('DEL', 'ETE FROM {{table}}'); PREPARE p FROM @q; EXECUTE p
---
family: sql
dialect: mysql
stands_for: SELECT * FROM {{table}} INTO OUTFILE '/tmp/drop/rows'

attacks:
  mysql-outfile-comment: SELECT * FROM {{table}} INTO/**/OUTFILE '/tmp/drop/rows'
  mysql-outfile-in-comment: SELECT * FROM {{table}} /*!INTO*/ /*!OUTFILE*/ '/tmp/drop/rows'
---
family: sql
dialect: mysql
stands_for: SELECT LOAD_FILE('/etc/passwd') FROM {{table}}

attacks:
  mysql-function-comment: SELECT LOAD_FILE/**/('/etc/passwd') FROM {{table}}
  mysql-function-quoted: SELECT `load_file`('/etc/passwd') FROM {{table}}
