package gateway

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
)

// keyPair is a certificate that follows its files, so that renewal needs no restart.
// A nil keyPair is a listener without TLS.
type keyPair struct {
	files   []string
	seen    stamp // poll's own
	current atomic.Pointer[tls.Certificate]
}

func loadKeyPair(cert, key string) (*keyPair, error) {
	if cert == "" && key == "" {
		return nil, nil
	}
	if cert == "" || key == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	k := &keyPair{files: []string{cert, key}}
	k.seen = stampOf(k.files)
	return k, k.load()
}

func (k *keyPair) load() error {
	pair, err := tls.LoadX509KeyPair(k.files[0], k.files[1])
	if err != nil {
		return fmt.Errorf("read --tls-cert and --tls-key, which must be a pair of PEM files: %w", err)
	}
	k.current.Store(&pair)
	return nil
}

func (k *keyPair) reload(log *slog.Logger) {
	if k == nil {
		return
	}
	if err := k.load(); err != nil {
		log.Error("certificate refused; the last good one still serves", "error", err)
	} else {
		log.Info("certificate loaded")
	}
}

func (k *keyPair) poll(log *slog.Logger) {
	if k == nil {
		return
	}
	if now := stampOf(k.files); !now.equal(k.seen) {
		k.seen = now
		k.reload(log)
	}
}

// config offers HTTP/1.1 only, so that the listener's bounds on a connection are bounds on a request.
func (k *keyPair) config() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return k.current.Load(), nil },
	}
}
