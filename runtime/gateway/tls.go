package gateway

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
)

// keyPair is a certificate that is reloaded when its files change, so that renewal needs no restart. Nil means no TLS.
type keyPair struct {
	files   []string
	log     *slog.Logger
	polled  snapshot // the files at the last poll; only the poll method uses this field
	current atomic.Pointer[tls.Certificate]
}

func loadKeyPair(cert, key string, log *slog.Logger) (*keyPair, error) {
	switch {
	case cert == "" && key == "":
		return nil, nil
	case cert == "" || key == "":
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	files := []string{cert, key}
	k := &keyPair{files: files, log: log, polled: snapshotOf(files)}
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

func (k *keyPair) reload() {
	if k == nil {
		return
	}
	if err := k.load(); err != nil {
		k.log.Error("certificate refused; the last good one still serves", "error", err)
	} else {
		k.log.Info("certificate loaded")
	}
}

func (k *keyPair) poll() {
	if k == nil {
		return
	}
	if now := snapshotOf(k.files); !now.equal(k.polled) {
		k.polled = now
		k.reload()
	}
}

// config offers only HTTP/1.1, which runs one request at a time, so that the limits on connections also bound requests.
func (k *keyPair) config() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return k.current.Load(), nil },
	}
}
