// Package remote lists, approves and rejects held calls through a gateway's HTTP API. Start at [New].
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

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

const maxResponseBytes = 1 << 30

// Queue is a client for one gateway's approvals. It has the same methods as [operator.Queue].
type Queue struct {
	base, key string
	client    *http.Client
}

// New returns a client for the gateway at an address. The key must belong to a caller with the role "developer".
func New(address, key string) (*Queue, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.User != nil {
		return nil, errors.New("the gateway's address is not one like http://127.0.0.1:8787")
	}
	client := &http.Client{
		Timeout: time.Minute,
		// Following a redirect would send the key to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Queue{strings.TrimRight(address, "/") + "/v1/approvals", strings.TrimSpace(key), client}, nil
}

func (q *Queue) List(ctx context.Context, state string) ([]operator.Approval, error) {
	body, err := request[struct {
		Approvals []operator.Approval `json:"approvals"`
	}](ctx, q, http.MethodGet, "?state="+url.QueryEscape(state), nil)
	return body.Approvals, err
}

func (q *Queue) Get(ctx context.Context, id string) (operator.Approval, error) {
	return request[operator.Approval](ctx, q, http.MethodGet, "/"+url.PathEscape(id), nil)
}

func (q *Queue) Decide(ctx context.Context, id string, approve bool, note string) (operator.Approval, error) {
	verb := "/reject"
	if approve {
		verb = "/approve"
	}
	payload, err := json.Marshal(map[string]string{"note": note})
	if err != nil {
		return operator.Approval{}, fmt.Errorf("the note: %w", err)
	}
	return request[operator.Approval](ctx, q, http.MethodPost, "/"+url.PathEscape(id)+verb, payload)
}

func request[T any](ctx context.Context, q *Queue, method, path string, payload []byte) (body T, err error) {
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
		_ = json.UnmarshalRead(limited, &failure) // may fail, as on a proxy's error page; the status text is then used
		message := cmp.Or(failure.Error.Message, http.StatusText(res.StatusCode))
		return body, fmt.Errorf("the gateway answered %d: %s", res.StatusCode, plain.Line(message))
	}
	if err := json.UnmarshalRead(limited, &body); err != nil {
		return body, fmt.Errorf("read the gateway's answer: %w", err)
	}
	return body, nil
}
