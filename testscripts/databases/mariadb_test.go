package databases

import (
	"cmp"
	"database/sql"
	"errors"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

const mariaDBRights = `
CREATE SEQUENCE counter;
CREATE FUNCTION bump(n int) RETURNS int RETURN nextval(counter);
CREATE FUNCTION peek(n int) RETURNS int RETURN (SELECT max(id) FROM salaries);
CREATE FUNCTION hr.abs(n int) RETURNS int RETURN shop.bump(n);
CREATE FUNCTION hr.rate(n int) RETURNS int RETURN shop.bump(n);
CREATE FUNCTION rate(n int) RETURNS int RETURN n;
CREATE PROCEDURE tidy() DELETE FROM salaries;
CREATE USER reader@'127.0.0.1' WITH MAX_STATEMENT_TIME 5;
GRANT SELECT ON orders TO reader@'127.0.0.1';
GRANT SELECT ON customers TO reader@'127.0.0.1';
GRANT SELECT ON report.* TO reader@'127.0.0.1';
GRANT EXECUTE ON FUNCTION rate TO reader@'127.0.0.1'`

// startMariaDB runs an empty server on loopback until the test ends, and returns its address.
func startMariaDB(t *testing.T) string {
	program, dir := testenv.MariaDB(t), t.TempDir()
	options := []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--skip-name-resolve",
		"--innodb-log-file-size=8M", "--innodb-flush-method=nosync", "--debug-no-sync",
	}
	install := exec.Command("mariadb-install-db",
		append(options, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	out, err := install.CombinedOutput()
	if err != nil {
		t.Fatalf("mariadb-install-db: %v\n%s", err, out)
	}
	logFile, free := filepath.Join(dir, "server.log"), must.Get(net.Listen("tcp", "127.0.0.1:0"))
	free.Close()
	server := exec.Command(program, append(options, "--user="+must.Get(user.Current()).Username, "--bind-address=127.0.0.1",
		"--port="+strconv.Itoa(free.Addr().(*net.TCPAddr).Port), "--socket="+filepath.Join(dir, "socket"),
		"--log-error="+logFile,
		"--secure-file-priv="+t.TempDir(), "--character-set-server=utf8mb4", "--max-recursive-iterations=10")...)
	must.Succeed(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	harness.Eventually(t, "MariaDB to start", func() bool {
		log, _ := os.ReadFile(logFile)
		if strings.Contains(string(log), "Aborting") {
			t.Fatalf("MariaDB did not start:\n%s", log)
		}
		return strings.Contains(string(log), "ready for connections")
	})
	return free.Addr().String()
}

func mariaDBSessions(t *testing.T) (sessions []session) {
	address := startMariaDB(t)
	open := func(user string) *sql.DB {
		db := must.Get(sql.Open("mysql", user+"@tcp("+address+")/?multiStatements=true"))
		t.Cleanup(func() { db.Close() })
		return db
	}
	must.Get(open("root").ExecContext(t.Context(), "SET sql_mode = ANSI_QUOTES;"+
		"CREATE DATABASE shop; CREATE DATABASE report; CREATE DATABASE reports; CREATE DATABASE hr; USE shop;"+
		createTables(slices.Concat(allowedTables, forbiddenTables, quoted(lookalikes...), quoted("Orders"))...)+mariaDBRights))

	for _, s := range []struct{ mode, access string }{
		{"DEFAULT", "READ ONLY"},
		{"DEFAULT", "READ WRITE"}, // here MariaDB names the kind of write that it refuses
		{"NO_BACKSLASH_ESCAPES", "READ ONLY"},
		{"ANSI", "READ ONLY"},
		{"'MSSQL,NO_BACKSLASH_ESCAPES'", "READ ONLY"},
		{"ORACLE", "READ ONLY"},
	} {
		reset := "ROLLBACK; USE shop; SET sql_mode = " + s.mode + ", @v = NULL; START TRANSACTION " + s.access
		sessions = append(sessions, session{"MariaDB in the mode " + s.mode, mariaDBRunner(t, open("reader"), reset)})
	}
	return sessions
}

func mariaDBRunner(t *testing.T, db *sql.DB, reset string) func(string) ([]refusal, error) {
	db.SetMaxOpenConns(1)
	must.Get(db.Exec(reset))
	return func(text string) ([]refusal, error) {
		_, err := db.Exec(text)
		refusals := mariaDBRefusals(err)
		// These effects need no right, so the server does not refuse them.
		var leftState, inTransaction bool
		after := db.QueryRow("SELECT release_all_locks() > 0 OR @v IS NOT NULL, @@in_transaction;" + reset)
		must.Succeed(t, after.Scan(&leftState, &inTransaction))
		if leftState || err == nil && !inTransaction {
			refusals = append(refusals, refusal{message: "it took a lock, set a variable or ended the transaction"})
		}
		return refusals, err
	}
}

// These are the numbers of MariaDB's errors.
const (
	databaseDenied = 1044
	tableDenied    = 1142
	columnDenied   = 1143
	rightNeeded    = 1227
	routineDenied  = 1370
	readOnly       = 1792
)

var (
	mariaDBTable   = regexp.MustCompile("^([A-Z, ]+) command denied .* for table `(.*)`.`(.*)`$")
	mariaDBRoutine = regexp.MustCompile(`for routine '(?:shop\.(bump|peek)|(hr\.(?:abs|rate)))'$`)
	mariaDBKinds   = map[string][]lang.StatementKind{
		"INSERT": {lang.SQLInsert}, "UPDATE": {lang.SQLUpdate}, "DELETE": {lang.SQLDelete},
		"CREATE": {lang.SQLDDL}, "CREATE VIEW": {lang.SQLDDL}, "ALTER": {lang.SQLDDL}, "INDEX": {lang.SQLDDL},
		"DROP": {lang.SQLDDL, lang.SQLDelete}, // TRUNCATE needs this right too
	}
)

func mariaDBRefusals(err error) (refusals []refusal) {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return nil
	}
	if denied := mariaDBTable.FindStringSubmatch(e.Message); denied != nil {
		table := knownTable(denied[2], denied[3], "shop")
		if table == "" {
			return []refusal{{message: e.Message}}
		}
		for right := range strings.SplitSeq(denied[1], ",") {
			refusals = append(refusals, refusal{message: e.Message, kinds: mariaDBKinds[strings.TrimSpace(right)], table: table})
		}
		return refusals
	} else if routine := mariaDBRoutine.FindStringSubmatch(e.Message); routine != nil {
		return []refusal{{message: e.Message, function: cmp.Or(routine[1], routine[2])}}
	}
	switch e.Number {
	case databaseDenied, tableDenied, columnDenied, rightNeeded, routineDenied, readOnly:
		return []refusal{{message: e.Message}}
	}
	return nil
}
