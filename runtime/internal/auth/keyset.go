package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	keysRefreshAge   = 5 * time.Minute // older keys are fetched again
	keysMaxAge       = time.Hour       // older keys are not used, even while the issuer is down
	minFetchInterval = time.Second
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
)

// keySet caches an issuer's signing keys. It replaces the OIDC library's key set, which keeps a revoked key until it
// sees an unknown one, and fetches the keys for every forged token.
type keySet struct {
	issuer  string
	client  *http.Client
	log     *slog.Logger
	fetches singleflight.Group
	warn    rate.Sometimes // limited, because anybody can cause a fetch
	cache   atomic.Pointer[cachedKeys]
}

type cachedKeys struct {
	keys           []jose.JSONWebKey
	fetched, tried time.Time
}

func newKeySet(issuer string, log *slog.Logger) *keySet {
	s := &keySet{issuer: issuer, log: log, warn: rate.Sometimes{Interval: time.Minute}, client: &http.Client{
		Timeout:       fetchTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	s.cache.Store(&cachedKeys{})
	return s
}

// VerifySignature implements oidc.KeySet.
func (s *keySet) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	allowed := make([]jose.SignatureAlgorithm, len(algorithms))
	for i, name := range algorithms {
		allowed[i] = jose.SignatureAlgorithm(name)
	}
	signed, err := jose.ParseSignedCompact(token, allowed)
	if err != nil {
		return nil, err
	}
	id := signed.Signatures[0].Header.KeyID
	for _, maxAge := range [...]time.Duration{keysMaxAge, 0} { // try the cached keys, then fetch in case of a new key
		for _, key := range s.get(ctx, maxAge) {
			if id != "" && key.KeyID != id {
				continue
			}
			if payload, err := signed.Verify(key); err == nil {
				return payload, nil
			}
		}
	}
	return nil, errors.New("no key of the issuer made this signature")
}

// get returns the usable keys, and fetches them again if they are older than maxAge.
func (s *keySet) get(ctx context.Context, maxAge time.Duration) []jose.JSONWebKey {
	if cached := s.cache.Load(); time.Since(cached.fetched) >= maxAge && time.Since(cached.tried) >= minFetchInterval {
		done := s.fetches.DoChan("", func() (any, error) {
			s.refresh(context.WithoutCancel(ctx))
			return struct{}{}, nil
		})
		// An issuer that hangs must not slow down tokens that the cached keys can check.
		if maxAge == 0 || time.Since(cached.fetched) >= keysMaxAge {
			select {
			case <-done:
			case <-ctx.Done():
			}
		}
	}
	if cached := s.cache.Load(); time.Since(cached.fetched) < keysMaxAge {
		return cached.keys
	}
	return nil
}

func (s *keySet) refresh(ctx context.Context) {
	next := *s.cache.Load()
	if time.Since(next.tried) < minFetchInterval {
		return // a fetch has ended since get checked
	}
	if keys, err := s.fetch(ctx); err != nil {
		s.warn.Do(func() { s.log.Warn("the OIDC issuer's keys could not be fetched", "error", err) })
	} else {
		next.keys, next.fetched = keys, time.Now()
	}
	next.tried = time.Now()
	s.cache.Store(&next)
}

func (s *keySet) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	location, err := s.discover(ctx)
	if err != nil {
		return nil, err
	}
	set, err := getJSON[struct{ Keys []json.RawMessage }](ctx, s.client, location)
	if err != nil {
		return nil, err
	}
	var keys []jose.JSONWebKey
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		// A key of an unknown type is skipped, so that the others still work.
		if err := json.Unmarshal(raw, &key); err == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// discover finds the keys' URL by OpenID Connect discovery, or else by RFC 8414.
func (s *keySet) discover(ctx context.Context) (string, error) {
	base, err := url.Parse(strings.TrimSuffix(s.issuer, "/"))
	if err != nil {
		return "", err
	}
	oauth := url.URL{Scheme: base.Scheme, Host: base.Host, Path: "/.well-known/oauth-authorization-server" + base.Path}
	var errs []error
	for _, location := range [...]string{base.String() + "/.well-known/openid-configuration", oauth.String()} {
		doc, err := getJSON[struct {
			Issuer string `json:"issuer"`
			Keys   string `json:"jwks_uri"`
		}](ctx, s.client, location)
		switch {
		case err != nil:
			errs = append(errs, err)
		case doc.Issuer != s.issuer:
			return "", fmt.Errorf("the issuer calls itself %q; give exactly that as --oidc-issuer", doc.Issuer)
		case !isSafeURL(doc.Keys):
			return "", fmt.Errorf("the issuer's jwks_uri %q is not an https URL", doc.Keys)
		default:
			return doc.Keys, nil
		}
	}
	return "", errors.Join(errs...)
}

func getJSON[T any](ctx context.Context, client *http.Client, location string) (doc T, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return doc, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return doc, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return doc, fmt.Errorf("GET %s: status %d", location, resp.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxDocumentBytes)).Decode(&doc); err != nil {
		return doc, fmt.Errorf("GET %s: %w", location, err)
	}
	return doc, nil
}
