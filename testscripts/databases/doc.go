// Package databases checks what `sql` clauses say of generated queries against real PostgreSQL, MariaDB and SQLite. Each
// query runs in a throwaway database, with no right to change it. The tests need MCPFW_TEST_SLOW, and the two servers
// need MCPFW_TEST_POSTGRES and MCPFW_TEST_MARIADB.
package databases
