package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

const maxTokenBytes = 32 << 10

// algorithms lists only those with a public key, so it excludes "none" and shared secrets.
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

// NewIssuer makes no request. Signing keys are fetched on first use, so that a provider's outage does not stop callers
// that have API keys. Scopes are only suggested to clients; the policy's claims decide.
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

// Prefetch fetches the keys, so that a wrong issuer shows in the log at the start.
func (i *Issuer) Prefetch(ctx context.Context) { i.keys.get(ctx, keysRefreshAge) }

func (i *Issuer) verify(ctx context.Context, raw string) (*jsonval.Value, *refusal) {
	if len(raw) > maxTokenBytes {
		return nil, unauthorized("the token is longer than 32 KiB")
	}
	if keys := i.keys.get(ctx, keysRefreshAge); len(keys) == 0 {
		return nil, unavailable("the token cannot be checked: the issuer's keys could not be fetched")
	}
	// The library's errors quote the token, so none is passed on.
	token, err := i.verifier.Verify(ctx, raw)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, unauthorized("the token has expired")
	}
	if err != nil {
		return nil, unauthorized("the token is not signed by this gateway's issuer, names another, or is not valid yet")
	}
	if !slices.ContainsFunc(token.Audience, func(aud string) bool { return slices.Contains(i.audiences, aud) }) {
		return nil, unauthorized("the token is for another audience")
	}
	var payload json.RawMessage
	claimsErr := token.Claims(&payload)
	claims, err := jsonval.Parse(payload, jsonval.Limits{})
	if claimsErr != nil || err != nil {
		return nil, unauthorized("the token has claims that cannot be read")
	}
	return claims, nil
}
