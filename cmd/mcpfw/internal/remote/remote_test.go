package remote

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

func TestQueueSendsTheDecisionWithItsKey(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(must.Get(io.ReadAll(r.Body)))
		got := fmt.Sprintln(r.Method, r.URL.EscapedPath(), r.Header.Get("X-Operator-Token"), body)
		if want := `POST /v1/approvals/a%2Fb/reject key {"note":"no"}` + "\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		fmt.Fprint(w, `{"id":"a/b","state":"rejected"}`)
	}))
	defer server.Close()
	a := must.Get(must.Get(New(server.URL+"/", "key\n")).Decide(t.Context(), "a/b", false, "no"))
	if a.State != operator.Rejected {
		t.Errorf("approval = %+v", a)
	}
}

func TestQueueReportsErrorsAndFollowsNoRedirect(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/v1/approvals/moved", http.RedirectHandler("/v1/approvals/missing", http.StatusFound))
	mux.HandleFunc("/v1/approvals/missing", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"message":"no such approval"}}`, http.StatusNotFound)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	for id, want := range map[string]string{"moved": "302: Found", "missing": "404: no such approval"} {
		_, err := must.Get(New(server.URL, "key")).Get(t.Context(), id)
		if err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", id, err, want)
		}
	}
}
