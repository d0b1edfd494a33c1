package operator

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRemoteSendsTheDecisionWithItsKey(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := fmt.Sprintln(r.Method, r.URL.EscapedPath(), r.Header.Get("X-Operator-Token"), string(must(io.ReadAll(r.Body))))
		if want := `POST /v1/approvals/a%2Fb/reject key {"note":"no"}` + "\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		fmt.Fprint(w, `{"id":"a/b","state":"rejected"}`)
	}))
	defer server.Close()
	if a := must(must(Remote(server.URL+"/", "key\n")).Decide(t.Context(), "a/b", false, "no")); a.State != Rejected {
		t.Errorf("approval = %+v", a)
	}
}

func TestRemoteReportsErrorsAndFollowsNoRedirect(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/v1/approvals/moved", http.RedirectHandler("/v1/approvals/missing", http.StatusFound))
	mux.HandleFunc("/v1/approvals/missing", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"message":"no such approval"}}`, http.StatusNotFound)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	for id, want := range map[string]string{"moved": "302: Found", "missing": "404: no such approval"} {
		_, err := must(Remote(server.URL, "key")).Get(t.Context(), id)
		if err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", id, err, want)
		}
	}
}
