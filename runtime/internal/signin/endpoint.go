package signin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// credentials say who the gateway is to an authorization server.
type credentials struct {
	ID     string           `json:"id"`
	Secret string           `json:"secret,omitempty"` // from a registration; a configured one is never stored
	Style  oauth2.AuthStyle `json:"style,omitzero"`   // zero until a request has shown which one works
	// Registered says that the client is from dynamic registration, which a server may forget.
	Registered bool `json:"registered,omitzero"`
}

// An endpoint is a token endpoint, with what each request to it has.
type endpoint struct {
	URL      string      `json:"url"`
	Client   credentials `json:"client"`
	Resource string      `json:"resource,omitempty"`
}

// A tokenError is a token endpoint's refusal.
type tokenError struct {
	status int
	code   string // OAuth's `error`
	words  string // the code and its description, masked
	text   string
}

func (e *tokenError) Error() string { return e.text }

// isTemporary reports whether the same request may succeed later.
func (e *tokenError) isTemporary() bool {
	return e.status >= 500 || e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests ||
		slices.Contains([]string{
			"server_error", "temporarily_unavailable", "slow_down",
			"ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout", // Slack's, with HTTP 200
		}, e.code)
}

// isAboutClient has GitHub's and Slack's codes too.
func (e *tokenError) isAboutClient() bool {
	codes := []string{"invalid_client", "incorrect_client_credentials", "invalid_client_id", "bad_client_secret"}
	return !e.isTemporary() && slices.Contains(codes, e.code)
}

// endsGrant reports whether the code or the refresh token will never work again.
func (e *tokenError) endsGrant() bool {
	return !e.isTemporary() && slices.Contains([]string{
		"invalid_grant", "invalid_token", "interaction_required", "login_required", "consent_required",
		"bad_refresh_token", "bad_verification_code", "invalid_refresh_token", "invalid_code", "token_revoked",
	}, e.code)
}

const maxTokenBytes = 32 << 10

// requestToken asks an endpoint for a token, and notes in it how the client's secret was accepted.
func (c *Client) requestToken(ctx context.Context, e *endpoint, form url.Values) (*oauth2.Token, error) {
	if e.Resource != "" {
		form.Set("resource", e.Resource)
	}
	// This is the only request of x/oauth2 that takes any grant type with extra parameters. Its own search for the style
	// is not used, because that sends a grant again after any failure.
	config := clientcredentials.Config{
		TokenURL: e.URL, ClientID: e.Client.ID, ClientSecret: c.secretOf(e.Client), EndpointParams: form,
		AuthStyle: cmp.Or(e.Client.Style, oauth2.AuthStyleInHeader),
	}
	client := *c.http
	client.Transport = acceptJSON{c.http.Transport}
	if form.Has("refresh_token") {
		client.Timeout = 0 // A late answer is better than a lost token. The lock on the sign-in has a limit of its own.
	}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &client)
	secrets := []string{config.ClientSecret}
	for _, name := range []string{"subject_token", "refresh_token", "code", "code_verifier"} {
		secrets = append(secrets, form.Get(name))
	}
	token, err := config.Token(ctx)
	err = c.explainTokenFailure(e, err, secrets)
	first, refused := errors.AsType[*tokenError](err)
	// Client credentials use nothing up, so any failure may be tried in the other style.
	mayRepeat := refused && !first.endsGrant() || err != nil && form.Get("grant_type") == "client_credentials"
	if mayRepeat && e.Client.Style == oauth2.AuthStyleAutoDetect {
		config.AuthStyle = oauth2.AuthStyleInParams
		token, err = config.Token(ctx)
		err = c.explainTokenFailure(e, err, secrets)
		second, ok := errors.AsType[*tokenError](err)
		if ok && refused && (second.isAboutClient() || second.code == "") && first.code != "" {
			err = first
		}
	}
	if err != nil {
		return nil, err
	}
	unfit := func(r rune) bool { return r < ' ' || r > '~' }
	if len(token.AccessToken) > maxTokenBytes || len(token.RefreshToken) > maxTokenBytes ||
		strings.ContainsFunc(token.AccessToken, unfit) {
		return nil, fmt.Errorf("%s gave a token that is over %d KiB or does not fit in a header",
			c.shown(e.URL), maxTokenBytes>>10)
	}
	e.Client.Style = config.AuthStyle
	return token, nil
}

// acceptJSON asks for JSON, without which some endpoints answer with a form or a page. It also corrects the type of
// JSON that is sent as plain text, which x/oauth2 would read as a form.
type acceptJSON struct{ http.RoundTripper }

func (a acceptJSON) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Accept", "application/json")
	res, err := a.RoundTripper.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	body := bufio.NewReader(res.Body)
	if start, _ := body.Peek(16); bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		res.Header.Set("Content-Type", "application/json")
	}
	res.Body = struct {
		io.Reader
		io.Closer
	}{body, res.Body}
	return res, nil
}

func (c *Client) secretOf(client credentials) string {
	if client.Registered {
		return client.Secret
	}
	return c.server.OAuth.ClientSecret
}

func (c *Client) explainTokenFailure(e *endpoint, err error, secrets []string) error {
	name := "the token endpoint " + c.shown(e.URL)
	if c.server.OAuth.TokenURL != "" {
		name = "`token_url`"
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return c.requestFailure(name, err, secrets...)
	}
	t := &tokenError{status: refusal.Response.StatusCode, code: refusal.ErrorCode}
	t.words = c.words(refusal.ErrorCode, refusal.ErrorDescription, secrets...)
	t.text = strings.TrimSpace(fmt.Sprintf("%s answered HTTP %d %s", name, t.status, t.words))
	switch remedy := resourceRemedy(refusal.ErrorCode, refusal.ErrorDescription, e.Resource); {
	case t.isTemporary():
	case remedy != "":
		t.text += "; " + remedy
	case t.isAboutClient() && !e.Client.Registered:
		t.text += "; check the `client_id` and `client_secret` of the server's `oauth`"
	case t.code == "invalid_scope":
		t.text += "; check the `scopes` of the server's `oauth`"
	case !t.endsGrant():
		t.text += "; check the server's `oauth`"
	}
	return t
}

// resourceRemedy returns advice if a refusal is about the `resource` that was sent, or "".
func resourceRemedy(code, description, sent string) string {
	has := func(word string) bool { return strings.Contains(description, word) }
	switch {
	case sent == "":
		return ""
	case has("AADSTS901002"), has("AADSTS9010010"), has("AADSTS500011"), code == "invalid_resource":
		return "Entra takes only the application's ID URI as `resource`: set the server's `oauth.resource` to that, " +
			`or to "" to send none, and name the application in ` + "`scopes`, such as api://ID/.default"
	case code == "invalid_target", code == "invalid_request" && strings.Contains(strings.ToLower(description), "resource"):
		return "set the server's `oauth.resource` to the name by which the authorization server knows it, " +
			`or to "" to send none`
	}
	return ""
}

// words returns OAuth's `error` and `error_description` as they may be shown.
func (c *Client) words(code, description string, secrets ...string) string {
	description, _, _ = strings.Cut(description, "\r\nTrace ID:") // Entra adds three lines for its support.
	if code != "" && description != "" {
		code += ": "
	}
	return c.mask(code+description, secrets...)
}

func (c *Client) mask(text string, secrets ...string) string {
	const shortest = 4 // hiding less would garble the text
	for _, secret := range append(slices.Clip(secrets), c.server.OAuth.ClientSecret) {
		if len(secret) >= shortest {
			text = strings.NewReplacer(secret, redacted, url.QueryEscape(secret), redacted).Replace(text)
		}
	}
	return c.server.Mask(text)
}

// shown returns an address without its user and query.
func (c *Client) shown(address string) string {
	u, err := url.Parse(address)
	if err == nil && u.Host != "" {
		address = u.Scheme + "://" + u.Host + u.EscapedPath()
	}
	return c.mask(address)
}

// requestFailure explains why a request to `name` got no usable response. It returns nil for nil.
func (c *Client) requestFailure(name string, err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[*addressError](err); ok {
		return fmt.Errorf("%s is refused: %w", name, &addressError{c.mask(refused.text)})
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%s cannot be reached: %s", name, c.mask(c.server.Explain(failed.Err), secrets...))
	}
	return fmt.Errorf("%s gave an answer that cannot be used: %s", name, c.mask(err.Error(), secrets...))
}

// renewalTime returns when a token that was just given should be replaced, or zero if it does not expire.
func renewalTime(expiry time.Time) time.Time {
	if expiry.IsZero() {
		return expiry
	}
	return expiry.Add(-min(time.Until(expiry)/4, 5*time.Minute))
}

// isPast reports whether a time has come. Zero means never.
func isPast(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }
