package gateway

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
)

// keyPair is a certificate that is reloaded when its files change, so that renewal needs no restart. Nil means no TLS.
type keyPair struct {
	files   []string
	log     *slog.Logger
	current atomic.Pointer[tls.Certificate]

	mu     sync.Mutex // guards the next two fields
	loaded snapshot   // the files at the last load
	failed retry
}

func loadKeyPair(cert, key string, log *slog.Logger) (*keyPair, error) {
	switch {
	case cert == "" && key == "":
		return nil, nil
	case cert == "" || key == "":
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	files := []string{cert, key}
	k := &keyPair{files: files, log: log, loaded: snapshotOf(files)}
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

func (k *keyPair) reload() { k.refresh(true) }
func (k *keyPair) poll()   { k.refresh(false) }

// refresh loads the certificate if that is forced, its files have changed, or a failed load is due again.
func (k *keyPair) refresh(force bool) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if now := snapshotOf(k.files); force || !now.equal(k.loaded) {
		k.loaded, k.failed = now, retry{}
	} else if !k.failed.isDue() {
		return
	}
	err := k.load()
	isNews := k.failed.note(err, 0)
	if err == nil {
		k.log.Info("certificate loaded")
	} else if isNews {
		k.log.Error("certificate refused; the last good one still serves", "error", err)
	}
}

// config offers only HTTP/1.1, which runs one request at a time, so that the limits on connections also bound requests.
func (k *keyPair) config() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return k.current.Load(), nil },
	}
}
