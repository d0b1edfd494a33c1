package auth

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

func passes(s *Site, host, origin string) bool {
	r := httptest.NewRequest(http.MethodPost, "/mcp", nil)
	r.Host = host
	if origin != "" {
		r.Header.Set("Origin", origin)
	}
	passed := false
	next := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { passed = true })
	s.Check(reply.Error, next).ServeHTTP(httptest.NewRecorder(), r)
	return passed
}

func TestHostAndOrigin(t *testing.T) {
	s, err := NewSite("https://MCP.corp.example/", []string{"*.svc.example"}, []string{"https://app.corp.example:443"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		host, origin string
		want         bool
	}{
		{"127.0.0.1:8787", "", true},
		{"[::1]:8787", "", true},
		{"LOCALHOST.:8787", "", true},
		{"mcp.corp.example", "", true},
		{"fw.svc.example:8787", "", true},
		{"fwsvc.example", "", false},
		{"localhost.other.example", "", false},
		{"other.example:8787", "http://other.example:8787", false},
		{"127.0.0.1:8787", "http://localhost:8787", true},
		{"127.0.0.1:8787", "http://localhost:3000", false},
		{"127.0.0.1:8787", "null", false},
		{"127.0.0.1:8787", "https://other.example", false},
		{"127.0.0.1:8787", "https://mcp.corp.example", true},
		{"127.0.0.1:8787", "https://app.corp.example", true},
		{"127.0.0.1:8787", "http://app.corp.example", false},
	} {
		if got := passes(s, c.host, c.origin); got != c.want {
			t.Errorf("Host %q, Origin %q: passed is %v", c.host, c.origin, got)
		}
	}
}

func FuzzOrigin(f *testing.F) {
	for _, seed := range []string{"http://localhost:8787", "https://a@b", "null", "http://[::1", "x://127.0.0.1:8787/#"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, origin string) {
		if origin == "" || !passes(&Site{}, "127.0.0.1:8787", origin) {
			return
		}
		if u, _ := parseOrigin(origin); !IsLoopback(u.Host) || u.Port() != "8787" {
			t.Errorf("%q passed", origin)
		}
	})
}
