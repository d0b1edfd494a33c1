package teststate

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
)

// PgBouncer starts PgBouncer in transaction mode, with three connections to a database, and returns its URL.
func PgBouncer(t testing.TB, database string) string {
	t.Helper()
	program, u := testenv.PgBouncer(t), parse(t, database)
	free := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	free.Close()
	login := "user=" + u.User.Username()
	if password, ok := u.User.Password(); ok {
		login += " password=" + password
	}
	config := filepath.Join(t.TempDir(), "pgbouncer.ini")
	must.Succeed(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=%s port=%s %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`, u.Hostname(), u.Port(), login, free.Addr().(*net.TCPAddr).Port), 0o600))
	cmd := exec.Command(program, "--quiet", config)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user", "nobody") // it refuses to run as root
	}
	cmd.Stderr = t.Output()
	must.Succeed(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	u.Host = free.Addr().String()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", u.Host)
		if err == nil {
			conn.Close()
			return u.String()
		} else if time.Since(start) > 30*time.Second {
			t.Fatal(err)
		}
	}
}
