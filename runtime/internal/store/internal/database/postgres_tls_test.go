package database

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/mcpfw/mcpfw/internal/must"
)

func clearPostgresEnv(t *testing.T) {
	for _, name := range []string{"PGSSLMODE", "PGSSLROOTCERT", "PGSERVICE", "PGHOST"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
}

// Nothing here connects.
func TestSSLMode(t *testing.T) {
	services := filepath.Join(t.TempDir(), "services")
	must.Succeed(t, os.WriteFile(services, []byte("[lax]\nhost=a.test\nsslmode=prefer\n[silent]\nhost=a.test\n"), 0o600))
	for _, c := range []struct{ url, env, want string }{
		{"a.test/db", "", "a.test verified"},
		{"192.0.2.1/db", "", "192.0.2.1 verified"},
		{"localhost.a.test/db", "", "localhost.a.test verified"},
		{"a.test/db?sslmode=", "PGSSLMODE=prefer", "a.test verified"},
		{"a.test/db?application_name=sslmode%3Ddisable", "", "a.test verified"},
		{"localhost/db?host=a.test", "", "a.test verified"},
		{"/db", "PGHOST=a.test", "a.test verified"},
		{"/db?service=silent", "", "a.test verified"},
		{"a.test,127.0.0.1,b.test/db", "", "a.test verified, 127.0.0.1 TLS, 127.0.0.1 plain, b.test verified"},
		{"localhost,[::1]/db", "", "localhost TLS, localhost plain, ::1 TLS, ::1 plain"},
		{"/db?host=/run/postgresql,a.test", "", "/run/postgresql plain, a.test verified"},
		{"a.test/db?sslmode=disable", "", "a.test plain"},
		{"a.test/db?sslmode=prefer", "", "a.test TLS, a.test plain"},
		{"a.test/db?sslmode=require", "", "a.test TLS"},
		{"a.test/db?ssl=true", "", "a.test TLS"},
		{"a.test/db", "PGSSLMODE=prefer", "a.test TLS, a.test plain"},
		{"/db?service=lax", "", "a.test TLS, a.test plain"},
		{"/db", "PGSERVICE=lax", "a.test TLS, a.test plain"},
	} {
		t.Run(c.url+" "+c.env, func(t *testing.T) {
			clearPostgresEnv(t)
			t.Setenv("PGSERVICEFILE", services)
			if name, value, ok := strings.Cut(c.env, "="); ok {
				t.Setenv(name, value)
			}
			config := must.Get(parsePostgresURL("postgres://u@" + c.url))
			var got []string
			first := []*pgconn.FallbackConfig{{Host: config.Host, TLSConfig: config.TLSConfig}}
			for _, a := range append(first, config.Fallbacks...) {
				mode := "TLS"
				if a.TLSConfig == nil {
					mode = "plain"
				} else if !a.TLSConfig.InsecureSkipVerify && a.TLSConfig.ServerName == a.Host {
					mode = "verified"
				}
				got = append(got, a.Host+" "+mode)
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %q, want %s", got, c.want)
			}
		})
	}
}

// refuseLogins starts a server whose refusal says whether the login came over TLS. It returns the port.
func refuseLogins(t *testing.T, config *tls.Config) int {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	serve := func(conn net.Conn) {
		defer conn.Close()
		for how := "in plain text"; ; {
			backend := pgproto3.NewBackend(conn, conn)
			message, _ := backend.ReceiveStartupMessage()
			switch _, wantsTLS := message.(*pgproto3.SSLRequest); {
			case !wantsTLS:
				backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: "login " + how})
				_ = backend.Flush()
				return
			case config == nil:
				_, _ = io.WriteString(conn, "N")
			default:
				_, _ = io.WriteString(conn, "S")
				conn, how = tls.Server(conn, config), "over TLS"
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestTLSToAnotherHost(t *testing.T) {
	clearPostgresEnv(t)
	site := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	site.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})
	must.Succeed(t, os.WriteFile(authority, certificate, 0o600))
	plain, secure := refuseLogins(t, nil), refuseLogins(t, &tls.Config{Certificates: site.TLS.Certificates})
	for _, c := range []struct {
		host        string
		port        int
		query, want string
	}{
		{"example.com", plain, "", "add sslmode=disable to the URL"},
		{"example.com", plain, "sslmode=disable", "login in plain text"},
		{"localhost", plain, "", "login in plain text"},
		{"example.com", secure, "", "add sslrootcert=FILE to the URL"},
		{"example.com", secure, "sslmode=require", "login over TLS"},
		{"example.com", secure, "sslrootcert=" + authority, "login over TLS"},
		{"other.test", secure, "sslrootcert=" + authority, "not other.test"},
	} {
		config := must.Get(parsePostgresURL(fmt.Sprintf("postgres://u@%s:%d/db?%s", c.host, c.port, c.query)))
		config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
		p := newPostgresPool(config)
		wantError(t, p.connect(t.Context(), probing).err, c.want)
		p.Close()
	}
}
