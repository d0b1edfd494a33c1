package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/internal/cafile"
	"github.com/mcpfw/mcpfw/internal/textfile"
)

// trustCAFile adds the authorities of `ca_file` to the system's.
func (s *Server) trustCAFile() {
	s.caCertificates, s.caErr = s.readCAFile()
	if s.caErr != nil {
		s.caErr = fmt.Errorf("its `ca_file`: %w", s.caErr)
	}
	if s.caCertificates == "" {
		return
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM([]byte(s.caCertificates))
	s.http.TLSClientConfig.RootCAs = pool
}

// HasNewCAFile reports whether `ca_file` now has other certificates than those that the server was made with.
func (s *Server) HasNewCAFile() bool {
	certificates, err := s.readCAFile()
	return err == nil && certificates != s.caCertificates
}

func (s *Server) readCAFile() (certificates string, err error) {
	if s.config.CAFile == "" || s.config.CACertificates != "" {
		return s.config.CACertificates, nil
	}
	x := expander{server: s}
	name := x.expand(s.config.CAFile)
	if x.err != nil {
		return "", x.err
	}
	if strings.Contains(name, "-----BEGIN") {
		return "", fmt.Errorf("%s must be a path, not the file's text", s.config.CAFile)
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", name)
	}
	data, err := textfile.Read(name, cafile.MaxBytes)
	if err != nil {
		return "", err
	}
	certificates, err = cafile.Parse(data)
	if err != nil {
		return "", fmt.Errorf("%s %w; %s", name, err, cafile.Hint)
	}
	return certificates, nil
}

// explainTLS returns the cause and the remedy of a failed TLS handshake, or "" for any other error.
func (s *Server) explainTLS(err error) string {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return "it does not speak TLS; check the port, or write http:// in its `url`"
	}
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok || len(failed.UnverifiedCertificates) == 0 {
		return ""
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return s.mask(strings.TrimPrefix(failed.Err.Error(), "x509: ")) +
			"; use a name from its certificate in its `url`, or give the server a certificate for this one"
	}
	for _, c := range failed.UnverifiedCertificates {
		if invalid, _ := errors.AsType[x509.CertificateInvalidError](err); invalid.Reason == x509.Expired {
			c = invalid.Cert
		}
		if now := time.Now(); now.After(c.NotAfter) || now.Before(c.NotBefore) {
			return fmt.Sprintf("the certificate %q has expired or is not valid yet: it is valid from %s to %s; "+
				"renew it, or check this machine's clock",
				s.mask(c.Subject.String()), c.NotBefore.Format(time.RFC3339), c.NotAfter.Format(time.RFC3339))
		}
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		return s.mask(invalid.Error()) + "; give the server another certificate"
	}
	// macOS and Windows have errors of their own for an unknown authority.
	remedy := "if that is a private authority, give its certificate as the server's `ca_file`"
	if s.config.CAFile != "" {
		remedy = "its `ca_file` must have that authority's certificate, and the server must send any intermediate one"
	}
	top := failed.UnverifiedCertificates[len(failed.UnverifiedCertificates)-1]
	return fmt.Sprintf("its certificate is from an unknown authority, %q; %s", s.mask(top.Issuer.String()), remedy)
}
