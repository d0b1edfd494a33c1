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

const maxAnswerBytes = 1 << 30

type remote struct {
	base, key string
	client    *http.Client
}

// Remote returns the queue of the gateway at an address. The key is a developer's.
func Remote(address, key string) (Queue, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.User != nil {
		return nil, errors.New("the gateway's address is not one like http://127.0.0.1:8787")
	}
	client := &http.Client{
		Timeout: time.Minute,
		// A redirect would take the key along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return remote{strings.TrimRight(address, "/") + "/v1/approvals", strings.TrimSpace(key), client}, nil
}

func (q remote) List(ctx context.Context, state string) ([]Approval, error) {
	answer, err := ask[struct {
		Approvals []Approval `json:"approvals"`
	}](ctx, q, http.MethodGet, "?state="+url.QueryEscape(state), nil)
	return answer.Approvals, err
}

func (q remote) Get(ctx context.Context, id string) (Approval, error) {
	return ask[Approval](ctx, q, http.MethodGet, "/"+url.PathEscape(id), nil)
}

func (q remote) Decide(ctx context.Context, id string, approve bool, note string) (Approval, error) {
	verb := "/reject"
	if approve {
		verb = "/approve"
	}
	body, err := json.Marshal(map[string]string{"note": note})
	if err != nil {
		return Approval{}, fmt.Errorf("the note: %w", err)
	}
	return ask[Approval](ctx, q, http.MethodPost, "/"+url.PathEscape(id)+verb, body)
}

func ask[T any](ctx context.Context, q remote, method, path string, body []byte) (answer T, err error) {
	req, err := http.NewRequestWithContext(ctx, method, q.base+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	req.Header.Set("X-Operator-Token", q.key)
	req.Header.Set("Content-Type", "application/json")
	res, err := q.client.Do(req)
	if err != nil {
		return answer, fmt.Errorf("ask the gateway: %w", err)
	}
	defer res.Body.Close()
	limited := io.LimitReader(res.Body, maxAnswerBytes)
	if res.StatusCode != http.StatusOK {
		var refusal struct {
			Error struct {
				Message string `json:"message"`
			} `json:"error"`
		}
		_ = json.UnmarshalRead(limited, &refusal) // a proxy's error page has none
		return answer, fmt.Errorf("the gateway answered %d: %s", res.StatusCode, plain.Line(cmp.Or(refusal.Error.Message, http.StatusText(res.StatusCode))))
	}
	if err := json.UnmarshalRead(limited, &answer); err != nil {
		return answer, fmt.Errorf("read the gateway's answer: %w", err)
	}
	return answer, nil
}
