package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Remote has a gateway judge events.
type Remote struct {
	url *url.URL
	key string
}

// NewRemote returns a client of the gateway at an address. The key may be empty.
func NewRemote(address, key string) (*Remote, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("--url must be the gateway's address, such as https://mcpfw.corp.example")
	case u.User != nil || u.RawQuery != "":
		return nil, errors.New("--url must hold no key and no query")
	case u.Scheme == "http" && !auth.IsLoopback(u.Host):
		return nil, errors.New("--url needs https:// beyond this machine, or others could answer for the gateway")
	}
	return &Remote{u, key}, nil
}

// Answer sends an event to the gateway.
func (r *Remote) Answer(ctx context.Context, ev *Event, c Client) Answer {
	answer, err := r.post(ctx, ev, c)
	if err != nil {
		return ev.Fail(fmt.Errorf("the gateway at %s %w", r.url.Host, err))
	}
	return answer
}

func (r *Remote) post(ctx context.Context, ev *Event, c Client) (Answer, error) {
	target := r.url.JoinPath(Path, string(ev.agent)).String()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, strings.NewReader(ev.payload.String()))
	if err != nil {
		return Answer{}, fmt.Errorf("cannot be asked: %w", err)
	}
	req.Header = http.Header{
		"Content-Type": {"application/json"}, homeHeader: {c.Home}, projectHeader: {c.Project}, hookHeader: {c.Hook},
		unattendedHeader: {strconv.FormatBool(c.Unattended)},
		stopHookHeader:   {strconv.FormatBool(c.HasStopHook)},
		waitHeader:       {lang.Duration(c.Wait.Truncate(time.Second)).String()},
	}
	if r.key != "" {
		req.Header.Set("Authorization", "Bearer "+r.key)
	}
	res, err := http.DefaultTransport.RoundTrip(req) // which follows no redirect
	if err != nil {
		return Answer{}, fmt.Errorf("cannot be reached: %w", err)
	}
	defer res.Body.Close()
	input := wire.Input{MaxBytes: 2 * MaxBytes, JSON: jsonval.Limits{LoneSurrogates: true}, FromServer: true}
	var body *jsonval.Value
	if data, err := input.ReadAll(ctx, res.Body, res.ContentLength); err == nil {
		body, _ = input.ParseJSON(ctx, data) // without a body, the status still says what is wrong
	}
	switch kind, reason := res.Header.Get(answerHeader), body.Get("reason").Text(); {
	case res.StatusCode != http.StatusOK:
		message := cmp.Or(body.GetPath("error", "message").Text(), http.StatusText(res.StatusCode))
		return Answer{}, fmt.Errorf("answers with status %d: %s", res.StatusCode, plain.Cut(plain.Line(message), 300))
	case body.Kind() != jsonval.Object:
	case kind == answerNone && body.Len() == 0:
		return ev.Pass(), nil
	case kind == answerJSON:
		return Answer{JSON: body}, nil
	case kind == answerOfUnknown && reason != "":
		return Answer{JSON: body, Refusal: reason}, nil
	}
	return Answer{}, errors.New("does not answer as mcpfw does")
}
