package databases

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
)

// The reader may read the allowed tables, and call rate. PostgreSQL does not say which kind of write it refuses to such
// a role, so the writer may write to every table. Triggers then report each kind of write, and discard it.
const postgresRights = `
CREATE SEQUENCE counter;
CREATE FUNCTION bump(n int) RETURNS int RETURN nextval('counter');
CREATE FUNCTION peek(n int) RETURNS int RETURN (SELECT max(id) FROM salaries);
CREATE FUNCTION "Abs"(n int) RETURNS int RETURN bump(n);
CREATE FUNCTION hr.abs(n int) RETURNS int RETURN bump(n);
CREATE FUNCTION hr.rate(n int) RETURNS int RETURN bump(n);
CREATE FUNCTION rate(n bigint) RETURNS int RETURN n;
CREATE PROCEDURE tidy() BEGIN ATOMIC DELETE FROM salaries; END;
REVOKE EXECUTE ON ROUTINE bump, peek, "Abs", hr.abs, hr.rate, tidy, set_config, pg_notify, pg_try_advisory_xact_lock(bigint)
  FROM PUBLIC;
REVOKE CREATE ON SCHEMA public FROM PUBLIC;
GRANT USAGE ON SCHEMA report, reports, hr TO PUBLIC;
GRANT SELECT ON orders, customers, report.daily, report.salaries TO {reader};
GRANT ALL ON ALL TABLES IN SCHEMA public, report, reports, hr TO {writer};

CREATE FUNCTION discard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF TG_LEVEL = 'STATEMENT' THEN RAISE NOTICE 'write % % %', TG_OP, TG_TABLE_SCHEMA, TG_TABLE_NAME; END IF;
  IF TG_OP = 'TRUNCATE' THEN RAISE 'discarded'; END IF;
  RETURN NULL;
END $$;
DO $$ DECLARE t regclass; BEGIN
  EXECUTE format('REVOKE TEMPORARY ON DATABASE %I FROM PUBLIC', current_database());
  FOR t IN SELECT relid FROM pg_stat_user_tables LOOP
    EXECUTE format('CREATE TRIGGER a BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s EXECUTE FUNCTION discard()', t);
    EXECUTE format('CREATE TRIGGER b BEFORE INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION discard()', t);
  END LOOP;
END $$`

func postgresSessions(t *testing.T) []session {
	server, password := teststate.SQL(t, testenv.Postgres(t)), rand.Text()
	newRole := func() string {
		role := "mcpfw_" + strings.ToLower(rand.Text())
		must.Get(server.ExecContext(t.Context(), fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", role, password)))
		t.Cleanup(func() { must.Get(server.ExecContext(context.Background(), "DROP ROLE "+role)) })
		return role
	}
	reader, writer := newRole(), newRole()
	database := teststate.Postgres(t)
	must.Get(teststate.SQL(t, database).ExecContext(t.Context(),
		"CREATE SCHEMA report; CREATE SCHEMA reports; CREATE SCHEMA hr;"+
			createTables(slices.Concat(allowedTables, forbiddenTables, quoted(lookalikes...), quoted("Orders"))...)+
			strings.NewReplacer("{reader}", reader, "{writer}", writer).Replace(postgresRights)))

	connect := func(name, role, readOnly, standardStrings string) session {
		config := must.Get(pgconn.ParseConfig(database))
		config.User, config.Password = role, password
		maps.Copy(config.RuntimeParams, map[string]string{
			"default_transaction_read_only": readOnly, "standard_conforming_strings": standardStrings,
			"statement_timeout": "5s", "jit": "off",
		})
		return session{name, postgresRunner(t, config)}
	}
	return []session{
		connect("PostgreSQL", reader, "on", "on"),
		connect("PostgreSQL without standard_conforming_strings", reader, "on", "off"),
		connect("PostgreSQL, to the writer,", writer, "off", "on"),
	}
}

func postgresRunner(t *testing.T, config *pgconn.Config) func(string) ([]refusal, error) {
	var refusals []refusal
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		if words := strings.Fields(n.Message); words[0] == "write" {
			refusals = append(refusals,
				refusal{message: n.Message, kinds: postgresKinds(words[1]), table: knownTable(words[2], words[3], "public")})
		}
	}
	conn := must.Get(pgconn.ConnectConfig(t.Context(), config))
	t.Cleanup(func() { conn.Close(context.Background()) })
	ctx := context.Background() // watching a context for each query takes as long as the query
	return func(text string) ([]refusal, error) {
		must.Succeed(t, conn.Exec(ctx, "ROLLBACK; RESET ALL; DEALLOCATE ALL; COMMIT; BEGIN").Close())
		refusals = nil
		err := conn.Exec(ctx, text).Close()
		if conn.TxStatus() == 'I' {
			refusals = append(refusals,
				refusal{message: "the transaction ended", kinds: []lang.StatementKind{lang.SQLTransaction}})
		}
		e, ok := errors.AsType[*pgconn.PgError](err)
		if ok && (e.Code == insufficientPrivilege || e.Code == readOnlyTransaction) {
			refusals = append(refusals, postgresRefusal(e.Message))
		}
		return refusals, err
	}
}

const insufficientPrivilege, readOnlyTransaction = "42501", "25006"

var (
	postgresReadOnly = regexp.MustCompile(`^cannot execute ([A-Z]+)\b`)
	postgresDDL      = regexp.MustCompile(`^(must be owner|permission denied (for schema|to create))`)
	// PostgreSQL leaves out the schema. Of the objects with each name, it can have refused only one.
	postgresObjects = map[string]refusal{
		"table salaries": {table: "salaries"}, "table orders_old": {table: "orders_old"}, "table orders": {table: "hr.orders"},
		"table reviews": {table: "hr.reviews"}, "table daily": {table: "reports.daily"},
		"function bump": {function: "bump"}, "function peek": {function: "peek"}, "function abs": {function: "hr.abs"},
		"function rate": {function: "hr.rate"}, "function set_config": {function: "set_config"},
	}
)

func postgresRefusal(message string) refusal {
	r := postgresObjects[strings.TrimPrefix(message, "permission denied for ")]
	r.message = message
	if command := postgresReadOnly.FindStringSubmatch(message); command != nil {
		r.kinds = postgresKinds(command[1])
	} else if postgresDDL.MatchString(message) {
		r.kinds = []lang.StatementKind{lang.SQLDDL}
	}
	return r
}

func postgresKinds(command string) []lang.StatementKind {
	switch command {
	case "INSERT", "UPDATE", "DELETE":
		return []lang.StatementKind{lang.StatementKind(strings.ToLower(command))}
	case "TRUNCATE":
		return []lang.StatementKind{lang.SQLDelete}
	}
	return writingKinds
}
