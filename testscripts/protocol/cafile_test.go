package protocol

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// behindTLS puts a proxy that ends TLS before a server, and returns the server's new URL and the certificate.
func behindTLS(t *testing.T, s *peer.Server) (address, certificate string) {
	target := must.Get(url.Parse(s.URL))
	reverse := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	proxy := httptest.NewUnstartedServer(reverse)
	reverse.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Config.ErrorLog = reverse.ErrorLog
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	block := &pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}
	return proxy.URL + target.Path, string(pem.EncodeToMemory(block))
}

func TestACAFileBesideThePolicyGoesIntoTheBundle(t *testing.T) {
	r := newRig(t, sessionSSE)
	address, certificate := behindTLS(t, r.up)
	dir := harness.Dir(t, map[string]string{
		"team/policy.yaml":  "include: ../base\n" + allowAll,
		"base/policy.yaml":  fmt.Sprintf("servers: {up: {url: %q, ca_file: certs/ca.pem}}", address),
		"base/certs/ca.pem": certificate,
	})
	bundle := filepath.Join(t.TempDir(), "bundle.json")
	harness.Run(t, "pin", filepath.Join(dir, "team"))
	harness.Run(t, "compile", filepath.Join(dir, "team"), "-o", bundle)
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	c := peer.Dial(t, harness.Start(t, harness.Options{Policy: bundle}).URL+"/mcp", peer.SessionBased)
	equal(t, "the call", c.Call("echo", `{"text":"hi"}`).Text(), "hi")
}

func TestAnAbsoluteCAFileIsReadAgainAtAReload(t *testing.T) {
	r := newRig(t, statelessHTTP)
	address, certificate := behindTLS(t, r.up)
	file := filepath.Join(t.TempDir(), "ca.pem")
	policy := fmt.Sprintf("servers: {up: {url: %q, ca_file: %q, pinned: false}}\n", address, file) + allowAll
	g := harness.Serve(t, harness.Dir(t, map[string]string{"policy.yaml": policy}))
	c := peer.Dial(t, g.URL+"/mcp", peer.Stateless)
	contains(t, c.Call("echo", "{}").Text(), "server up: its `ca_file`: open ")
	if err := os.WriteFile(file, []byte(certificate), 0o600); err != nil {
		t.Fatal(err)
	}
	g.Reload()
	equal(t, "the call", c.Call("echo", `{"text":"hi"}`).Text(), "hi")
}
