package auth

import (
	"crypto/ed25519"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// provider is an issuer in memory, so that the test's clock can run ahead.
type provider struct {
	mu      sync.Mutex
	key     ed25519.PublicKey // nil while it is down
	fetches int
}

func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := httptest.NewRecorder()
	var err error
	switch {
	case p.key == nil:
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/keys":
		p.fetches++
		err = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key}}})
	default:
		_, err = w.WriteString(`{"issuer":"https://id.example","jwks_uri":"https://id.example/keys"}`)
	}
	return w.Result(), err
}

// rotate publishes a new key in place of the old, and returns a token that it signed.
func (p *provider) rotate(t *testing.T) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	public, private, _ := ed25519.GenerateKey(nil)
	p.key = public
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
	if err != nil {
		t.Fatal(err)
	}
	signed, _ := signer.Sign([]byte("{}"))
	token, _ := signed.CompactSerialize()
	return token
}

func TestKeysFollowTheIssuer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{}
		s := newKeySet("https://id.example", slog.New(slog.DiscardHandler))
		s.client.Transport = p
		check := func(what, token string, want bool) {
			t.Helper()
			s.get(t.Context(), keysRefreshAge)
			synctest.Wait()
			if _, err := s.VerifySignature(t.Context(), token); (err == nil) != want {
				t.Fatalf("%s: %v", what, err)
			}
		}
		first := p.rotate(t)
		check("the first key", first, true)
		forged := new(provider).rotate(t)
		for range 100 {
			check("a forged key", forged, false)
		}
		if p.fetches != 1 {
			t.Errorf("forged tokens led to %d fetches", p.fetches)
		}

		second := p.rotate(t)
		time.Sleep(keysRefreshAge)
		check("a revoked key", first, false)
		check("its successor", second, true)

		p.key = nil
		time.Sleep(keysMaxAge / 2)
		check("a short outage", second, true)
		time.Sleep(keysMaxAge / 2)
		check("a long outage", second, false)
	})
}

func TestForgedTokensCostAFetchASecondAndALineAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		p := &provider{}
		s := newKeySet("https://id.example", slog.New(slog.NewTextHandler(&log, nil)))
		s.client.Transport = p
		valid, forged := p.rotate(t), new(provider).rotate(t)
		flood := func() {
			for range 100 {
				if _, err := s.VerifySignature(t.Context(), forged); err == nil {
					t.Fatal("a forged token passed")
				}
				time.Sleep(100 * time.Millisecond)
			}
		}
		flood()
		if p.fetches != 10 {
			t.Errorf("%d fetches in ten seconds", p.fetches)
		}
		p.key = nil
		flood()
		if strings.Count(log.String(), "\n") != 1 {
			t.Errorf("the log of ten seconds:\n%s", log.String())
		}
		if _, err := s.VerifySignature(t.Context(), valid); err != nil {
			t.Errorf("a valid token was locked out: %v", err)
		}
	})
}
