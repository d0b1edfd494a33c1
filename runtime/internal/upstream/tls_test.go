package upstream

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
)

// serveTLS starts a server with a self-signed certificate, and returns its URL and that certificate.
func serveTLS(t *testing.T, change func(*x509.Certificate)) (url, certificate string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Corp CA"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	change(template)
	der := must.Get(x509.CreateCertificate(rand.Reader, template, template, public, private))
	s := httptest.NewUnstartedServer(working)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestCertificates(t *testing.T) {
	good, goodCA := serveTLS(t, func(*x509.Certificate) {})
	expired, expiredCA := serveTLS(t, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) })
	misnamed, misnamedCA := serveTLS(t, func(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, []string{"a.example"} })
	plainHTTP := strings.Replace(newSite(t, nil).URL, "http:", "https:", 1)
	for _, c := range [][]string{
		{good, "", `unknown authority, "CN=Corp CA"`, "give its certificate as the server's `ca_file`"},
		{good, misnamedCA, "unknown authority", "its `ca_file` must have"},
		{expired, expiredCA, "has expired", "renew it"},
		{misnamed, misnamedCA, "127.0.0.1", "use a name from its certificate"},
		{plainHTTP, "", "does not speak TLS"},
	} {
		config := lang.Server{URL: c[0], CACertificates: c[1]}
		if c[1] != "" {
			config.CAFile = "ca.pem"
		}
		_, err := List(t.Context(), "up", config, Options{})
		wantError(t, err, append(c[2:], "cannot be reached at "+c[0])...)
		if !errors.Is(err, ErrNoConnection) {
			t.Errorf("%v does not say that nothing was sent", err)
		}
	}

	file := filepath.Join(t.TempDir(), "ca.pem")
	t.Setenv("CA", file)
	config := lang.Server{URL: good, CAFile: "${CA}"}
	for _, c := range [][]string{{"", "its `ca_file`: open " + file}, {"text", file + " has no certificate"}, {goodCA}} {
		if c[0] != "" {
			if err := os.WriteFile(file, []byte(c[0]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		_, err := List(t.Context(), "up", config, Options{})
		wantError(t, err, c[1:]...)
		if c[0] == goodCA && err != nil {
			t.Error(err)
		}
	}
}
