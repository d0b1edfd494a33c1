// Package remote decides held calls and ends sign-ins through a gateway's HTTP API. Start at [New].
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

const maxResponseBytes = 1 << 30

// Client talks to one gateway. For approvals it has the same methods as [operator.Queue].
type Client struct {
	base, key string
	client    *http.Client
}

// New returns a client for the gateway at an address. The key, or OIDC access token, must be a developer's.
func New(address, key string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.User != nil {
		return nil, errors.New("the gateway's address is not one like http://127.0.0.1:8787")
	}
	// A token is often copied with the scheme before it.
	if words := strings.Fields(key); len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		key = words[1]
	}
	client := &http.Client{
		Timeout: time.Minute,
		// Following a redirect would send the key to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Client{strings.TrimRight(address, "/") + "/v1", strings.TrimSpace(key), client}, nil
}

// Each decodes one approval at a time, since their arguments may be gigabytes in all.
func (c *Client) Each(ctx context.Context, state string, use func(operator.Approval) error) error {
	body, err := c.send(ctx, http.MethodGet, "/approvals?state="+url.QueryEscape(state), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	decoder := jsontext.NewDecoder(body)
	for _, want := range []string{"{", "approvals", "["} {
		if token, err := decoder.ReadToken(); err != nil || token.String() != want {
			return errors.New("read the gateway's answer: it is not a list of approvals")
		}
	}
	for decoder.PeekKind() != ']' {
		var a operator.Approval
		if err := json.UnmarshalDecode(decoder, &a); err != nil {
			return fmt.Errorf("read the gateway's answer: %w", err)
		}
		if err := use(a); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) Get(ctx context.Context, id string) (operator.Approval, error) {
	return request[operator.Approval](ctx, c, http.MethodGet, "/approvals/"+url.PathEscape(id), nil)
}

func (c *Client) Decide(ctx context.Context, id string, approve bool, note string) (operator.Approval, error) {
	verb := "/reject"
	if approve {
		verb = "/approve"
	}
	payload, err := json.Marshal(map[string]string{"note": note})
	if err != nil {
		return operator.Approval{}, fmt.Errorf("the note: %w", err)
	}
	return request[operator.Approval](ctx, c, http.MethodPost, "/approvals/"+url.PathEscape(id)+verb, payload)
}

// SignOut ends a subject's sign-in to a server, or to all if that is "", and returns those that were removed.
func (c *Client) SignOut(ctx context.Context, subject, server string) ([]operator.Removal, error) {
	query := url.Values{"subject": {subject}}
	if server != "" {
		query.Set("server", server)
	}
	answer, err := request[struct {
		Removed []operator.Removal `json:"sign_ins"`
	}](ctx, c, http.MethodDelete, "/sign-ins?"+query.Encode(), nil)
	return answer.Removed, err
}

func request[T any](ctx context.Context, c *Client, method, path string, payload []byte) (a T, err error) {
	body, err := c.send(ctx, method, path, payload)
	if err != nil {
		return a, err
	}
	defer body.Close()
	if err := json.UnmarshalRead(body, &a); err != nil {
		return a, fmt.Errorf("read the gateway's answer: %w", err)
	}
	return a, nil
}

// send returns the body of a successful response.
func (c *Client) send(ctx context.Context, method, path string, payload []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header.Set("X-Operator-Token", c.key)
	req.Header.Set("Content-Type", "application/json")
	res, err := c.client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("ask the gateway: %w", err)
	}
	body := http.MaxBytesReader(nil, res.Body, maxResponseBytes)
	if res.StatusCode == http.StatusOK {
		return body, nil
	}
	defer res.Body.Close()
	var failure struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	_ = json.UnmarshalRead(body, &failure) // may fail, as on a proxy's error page; the status text is then used
	message := cmp.Or(failure.Error.Message, http.StatusText(res.StatusCode))
	return nil, fmt.Errorf("the gateway answered %d: %s", res.StatusCode, plain.Line(message))
}
