package operator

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

	"github.com/mcpfw/mcpfw/internal/plain"
)

const maxResponseBytes = 1 << 30

type remote struct {
	base, key string
	client    *http.Client
}

// Remote returns the queue of the gateway at an address. The key needs the role developer.
func Remote(address, key string) (Queue, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.User != nil {
		return nil, errors.New("the gateway's address is not one like http://127.0.0.1:8787")
	}
	client := &http.Client{
		Timeout: time.Minute,
		// Following a redirect would send the key to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return remote{strings.TrimRight(address, "/") + "/v1/approvals", strings.TrimSpace(key), client}, nil
}

func (q remote) List(ctx context.Context, state string) ([]Approval, error) {
	body, err := request[struct {
		Approvals []Approval `json:"approvals"`
	}](ctx, q, http.MethodGet, "?state="+url.QueryEscape(state), nil)
	return body.Approvals, err
}

func (q remote) Get(ctx context.Context, id string) (Approval, error) {
	return request[Approval](ctx, q, http.MethodGet, "/"+url.PathEscape(id), nil)
}

func (q remote) Decide(ctx context.Context, id string, approve bool, note string) (Approval, error) {
	verb := "/reject"
	if approve {
		verb = "/approve"
	}
	payload, err := json.Marshal(map[string]string{"note": note})
	if err != nil {
		return Approval{}, fmt.Errorf("the note: %w", err)
	}
	return request[Approval](ctx, q, http.MethodPost, "/"+url.PathEscape(id)+verb, payload)
}

func request[T any](ctx context.Context, q remote, method, path string, payload []byte) (body T, err error) {
	req, err := http.NewRequestWithContext(ctx, method, q.base+path, bytes.NewReader(payload))
	if err != nil {
		return body, err
	}
	req.Header.Set("X-Operator-Token", q.key)
	req.Header.Set("Content-Type", "application/json")
	res, err := q.client.Do(req)
	if err != nil {
		return body, fmt.Errorf("ask the gateway: %w", err)
	}
	defer res.Body.Close()
	limited := io.LimitReader(res.Body, maxResponseBytes)
	if res.StatusCode != http.StatusOK {
		var failure struct {
			Error struct {
				Message string `json:"message"`
			} `json:"error"`
		}
		_ = json.UnmarshalRead(limited, &failure) // a proxy's error page has no such message
		message := cmp.Or(failure.Error.Message, http.StatusText(res.StatusCode))
		return body, fmt.Errorf("the gateway answered %d: %s", res.StatusCode, plain.Line(message))
	}
	if err := json.UnmarshalRead(limited, &body); err != nil {
		return body, fmt.Errorf("read the gateway's answer: %w", err)
	}
	return body, nil
}
