package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

const maxTokenBytes = 32 << 10

// Only algorithms with a public key: never "none", never a shared secret.
var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
}

// Issuer checks the bearer tokens of one identity provider.
type Issuer struct {
	url       string
	audiences []string
	scopes    []string
	keys      *keySet
	verifier  *oidc.IDTokenVerifier
}

// NewIssuer contacts nobody: keys are fetched when they are first needed, so
// that a provider that is down does not stop callers with keys. Scopes are
// only suggested to clients; the policy's claims decide.
func NewIssuer(issuerURL string, audiences, scopes []string, log *slog.Logger) (*Issuer, error) {
	if issuerURL == "" || len(audiences) == 0 || slices.Contains(audiences, "") {
		return nil, errors.New("OIDC needs both --oidc-issuer and --oidc-audience")
	}
	if !isSafeURL(issuerURL) {
		return nil, fmt.Errorf("--oidc-issuer %q must be an https URL, exactly as in the tokens' iss claim", issuerURL)
	}
	keys := newKeySet(issuerURL, log)
	verifier := oidc.NewVerifier(issuerURL, keys, &oidc.Config{SupportedSigningAlgs: algorithms, SkipClientIDCheck: true})
	return &Issuer{issuerURL, audiences, scopes, keys, verifier}, nil
}

func isSafeURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Host))
}

// Warm fetches the keys, so that a wrong issuer shows in the log at the start.
func (i *Issuer) Warm(ctx context.Context) { i.keys.get(ctx, keysFresh) }

func (i *Issuer) verify(ctx context.Context, raw string) (*jsonval.Value, *refusal) {
	invalid := func(why string) (*jsonval.Value, *refusal) {
		return nil, refused(http.StatusUnauthorized, "the token "+why)
	}
	if len(raw) > maxTokenBytes {
		return invalid("is longer than 32 KiB")
	}
	if len(i.keys.get(ctx, keysFresh)) == 0 {
		return nil, refused(http.StatusServiceUnavailable, "the token cannot be checked: the issuer's keys could not be fetched")
	}
	// The library's messages quote the token, so none is passed on.
	token, err := i.verifier.Verify(ctx, raw)
	if expired := new(oidc.TokenExpiredError); errors.As(err, &expired) {
		return invalid("has expired")
	}
	if err != nil {
		return invalid("is not signed by this gateway's issuer, names another, or is not valid yet")
	}
	if !slices.ContainsFunc(token.Audience, func(aud string) bool { return slices.Contains(i.audiences, aud) }) {
		return invalid("is for another audience")
	}
	var payload json.RawMessage
	if err := token.Claims(&payload); err != nil {
		return invalid("has claims that cannot be read")
	}
	claims, err := jsonval.Parse(payload, jsonval.Limits{})
	if err != nil {
		return invalid("has claims that cannot be read")
	}
	return claims, nil
}
