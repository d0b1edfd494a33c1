package cafile_test

import (
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/cafile"
)

func TestParse(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	der := server.Certificate().Raw
	one, key := encode("CERTIFICATE", der), encode("PRIVATE KEY", []byte("made up"))
	for name, c := range map[string]struct{ file, want, problem string }{
		"DER":                  {file: string(der), want: one},
		"CRLF, BOM, a comment": {file: "\ufeffOur CA\r\n" + strings.ReplaceAll(one, "\n", "\r\n"), want: one},
		"indented":             {file: strings.ReplaceAll(one, "\n", "\n  "), want: one},
		"joined":               {file: strings.TrimSpace(one) + one, want: one + one},
		"with its key":         {file: key + one, want: one},
		"empty":                {problem: "has no certificate"},
		"only a key":           {file: key, problem: "has a private key, and no certificate"},
		"cut":                  {file: one + one[:200], problem: "cut short"},
		"not a certificate":    {file: one + encode("CERTIFICATE", []byte("text")), problem: "number 2"},
	} {
		got, err := cafile.Parse([]byte(c.file))
		if got != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
}
