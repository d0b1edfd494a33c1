package relay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// maxSilence is how long a provider may send nothing. Reasoning models think for many minutes.
const maxSilence = 30 * time.Minute

var errSilent = errors.New("the provider fell silent")

// dispatch sends the request on, and hands a successful answer to use. The provider's errors pass through.
func (x *exchange) dispatch(body []byte, use func(*http.Response) *problem) *problem {
	ctx, span := telemetry.StartDispatch(x.ctx, telemetry.LLM)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out, secrets, err := x.outgoing(ctx, body)
	if err != nil {
		span.End(err)
		x.Log.Error("a provider cannot be contacted", "provider", x.name, "error", err)
		x.w.Header().Set("X-Should-Retry", "false")
		return fault(http.StatusBadGateway, "provider %s is not set up: %v", x.name, err)
	}
	timer := time.AfterFunc(maxSilence, func() { cancel(errSilent) })
	defer timer.Stop()
	res, err := x.transport.RoundTrip(out)
	defer span.End(err)
	if err != nil {
		if x.ctx.Err() == nil {
			x.Log.Warn("a provider did not answer", "provider", x.name, "error", scrub(err.Error(), secrets))
		} else if body != nil {
			_ = x.spend(&llm.State{}, 0) // the provider bills a request that the agent gave up on
		}
		return fault(http.StatusBadGateway, "provider %s did not answer; the gateway's log says why", x.name)
	}
	defer res.Body.Close()
	res.Body = watched{res.Body, timer}
	if res.StatusCode/100 != 2 && res.StatusCode < http.StatusBadRequest {
		return fault(http.StatusBadGateway, "provider %s answered with a redirect, which is not followed: correct its `url`", x.name)
	}
	x.secrets = secrets
	for _, values := range res.Header {
		for i := range values {
			values[i] = scrub(values[i], secrets)
		}
	}
	copyHeader(x.w.Header(), res.Header, hiddenFromClient)
	// Whatever a provider sends must not become a page on the console's origin.
	x.w.Header().Set("Content-Security-Policy", "sandbox")
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	if res.StatusCode/100 == 2 {
		return use(res)
	}
	data, p := x.readAnswer(res)
	if p == nil {
		x.write(res.StatusCode, []byte(scrub(string(data), secrets)))
	}
	return p
}

// outgoing builds the request to the provider, and returns the values that it took from the environment.
func (x *exchange) outgoing(ctx context.Context, body []byte) (out *http.Request, secrets []string, err error) {
	lookup := func(name string) (string, bool) {
		value, ok := os.LookupEnv(name)
		secrets = append(secrets, value)
		return value, ok
	}
	base, err := upstream.Expand(x.provider.URL, lookup)
	if err != nil {
		return nil, nil, err
	}
	target, err := url.Parse(base)
	if err == nil {
		target.Path, target.RawPath = strings.TrimSuffix(target.Path, "/")+x.path, ""
		target.RawQuery = strings.Trim(target.RawQuery+"&"+x.req.URL.RawQuery, "&")
		out, err = http.NewRequestWithContext(ctx, x.req.Method, target.String(), bytes.NewReader(body))
	}
	if err != nil {
		return nil, nil, errors.New("its `url` is not a URL") // the cause would repeat it, and it may hold a key
	}
	copyHeader(out.Header, x.req.Header, hiddenFromProvider)
	if body != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	telemetry.Outgoing(ctx).SetHeader(out.Header)
	for name, value := range x.provider.Headers {
		if value, err = upstream.Expand(value, lookup); err != nil {
			return nil, nil, err
		}
		out.Header.Set(name, value)
	}
	return out, secrets, nil
}

// scrub removes the provider's key from an error that repeats it.
func scrub(text string, secrets []string) string {
	const shortest = 8 // below which a value is a word, such as a region
	for _, secret := range secrets {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}

// scrubbed is scrub for an error that came with status 200, or within a stream.
func (x *exchange) scrubbed(v *jsonval.Value) *jsonval.Value {
	return v.MapStrings(func(_, text string) string { return scrub(text, x.secrets) })
}

// watched winds up the timer for silence whenever something arrives.
type watched struct {
	io.ReadCloser
	timer *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if w.timer.Reset(maxSilence); err != nil && err != io.EOF {
		err = llm.ErrCut // the cause names addresses that are not the client's to know
	}
	return n, err
}

func (x *exchange) readAnswer(res *http.Response) ([]byte, *problem) {
	data, err := wire.ReadAll(res.Body, res.ContentLength, x.MaxResponseBytes)
	if err != nil {
		return nil, x.broken(err)
	}
	return data, nil
}

// broken is the problem for an answer that cannot be judged.
func (x *exchange) broken(err error) *problem {
	if errors.Is(err, wire.ErrTooLarge) {
		x.w.Header().Set("X-Should-Retry", "false")
		err = errors.New("it is over the limit that --max-response-bytes sets")
	}
	return fault(http.StatusBadGateway, "the provider's answer cannot be used, and no tool call of it is delivered: %v", err)
}

func (x *exchange) write(status int, body []byte) {
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body) // a client that left needs no answer
}

func (x *exchange) listModels() *problem {
	return x.dispatch(nil, func(res *http.Response) *problem {
		data, p := x.readAnswer(res)
		if p == nil {
			x.write(res.StatusCode, data)
		}
		return p
	})
}
