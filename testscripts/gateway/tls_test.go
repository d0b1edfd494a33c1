package gateway

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// writeCertificate writes a new certificate for loopback, and returns a pool that trusts only it.
func writeCertificate(t *testing.T, dir string) *x509.CertPool {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	write(t, dir, "cert.pem", string(cert))
	write(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(cert)
	return pool
}

func TestTLSFollowsARenewedCertificate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := writeCertificate(t, dir)
	env := []string{"MCPFW_TLS_CERT=" + filepath.Join(dir, "cert.pem"), "MCPFW_TLS_KEY=" + filepath.Join(dir, "key.pem")}
	g := harness.Start(t, harness.Options{Policy: newShop(t).policy(t, rules), Env: env})
	address := strings.TrimPrefix(g.URL, "https://")
	serves := func(pool *x509.CertPool) bool {
		conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: pool})
		if err != nil {
			return false
		}
		defer conn.Close()
		_, _ = conn.Write([]byte(rawPost(toolCall("echo", "{}"))))
		return strings.Contains(readToEnd(t, conn), "200 OK")
	}
	write(t, dir, "key.pem", "half written")
	g.WaitLog("certificate refused")
	if !serves(first) {
		t.Error("the first certificate no longer serves")
	}
	second := writeCertificate(t, dir)
	harness.Eventually(t, "the second certificate", func() bool { return serves(second) })

	// Run `health` as a container's health check does: with no arguments, and with the gateway's variables.
	health := harness.Command(t, "health")
	health.Env = append(health.Env, env[0], "MCPFW_LISTEN="+strings.TrimPrefix(address, "127.0.0.1"))
	if out, err := health.CombinedOutput(); err != nil {
		t.Errorf("health: %v: %s", err, out)
	}
}
