package lang

// SQL is the operand of [OpSQL].
type SQL struct {
	Dialect    SQLDialect      `json:"dialect"`
	Statements []StatementKind `json:"statements,omitempty"`
	Tables     []string        `json:"tables,omitempty"`    // globs, with or without a schema
	Functions  []string        `json:"functions,omitempty"` // likewise
}

// SQLDialect names the database whose parser reads a text.
type SQLDialect string

// The dialects. MySQL also stands for MariaDB.
const (
	Postgres SQLDialect = "postgres"
	MySQL    SQLDialect = "mysql"
	SQLite   SQLDialect = "sqlite"
)

// StatementKind says what an SQL statement, or a part of one, does.
type StatementKind string

// The kinds. A statement of the kind SQLOther may do anything.
const (
	SQLSelect      StatementKind = "select"
	SQLInsert      StatementKind = "insert"
	SQLUpdate      StatementKind = "update"
	SQLDelete      StatementKind = "delete"
	SQLDDL         StatementKind = "ddl"
	SQLTransaction StatementKind = "transaction"
	SQLOther       StatementKind = "other"
)
