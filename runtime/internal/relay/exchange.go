package relay

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// An exchange is one request and its answer.
type exchange struct {
	*Options
	transport http.RoundTripper
	engine    *engine.Engine
	ctx       context.Context
	w         http.ResponseWriter
	req       *http.Request
	// base is what all its calls and records share.
	base enforce.Request

	name     string
	provider lang.Provider
	path     string
	api      llm.API
	secrets  []string // what the request to the provider took from the environment

	request *jsonval.Value // as the client sent it
	keeper  keeper
	// enforced is false in shadow and with no policy: the answer then passes as it came.
	enforced bool
	// addedUsage is set if the provider was asked for usage that the client did not ask for.
	addedUsage bool
	// events is set once a stream to the client has begun.
	events *wire.EventWriter
}

func (x *exchange) serve() *problem {
	if p := x.read(); p != nil {
		return p
	}
	x.enforced = x.engine.Enforces(x.base.Call.Caller)
	if p := x.screen(); p != nil {
		return p
	}
	outgoing, p := x.inspectResults()
	if p != nil {
		return p
	}
	if chat, ok := x.api.(llm.Chat); ok && len(x.provider.Prices) > 0 {
		asked := outgoing
		outgoing = chat.WithUsage(asked)
		x.addedUsage = outgoing != asked
	}
	if x.enforced {
		if p := x.deliverKept(); p != gone {
			return p
		}
		if p := x.checkSpend(); p != nil {
			return p
		}
	}
	return x.ask(outgoing)
}

// governed are the members of a request that the relay reads, in any API.
var governed = []string{"model", "tools", "functions", "mcp_servers", "web_search_options", "prompt", "multi_agent", "background", "messages", "input", "stream", "stream_options"}

func (x *exchange) read() *problem {
	if encoding := x.req.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return fault(http.StatusUnsupportedMediaType, "the request is compressed, so it cannot be judged: turn off the client's request compression")
	}
	body, err := wire.ReadAll(x.req.Body, x.req.ContentLength, x.MaxBodyBytes)
	if errors.Is(err, wire.ErrTooLarge) {
		return fault(http.StatusRequestEntityTooLarge, "the request is larger than %d bytes; the gateway's --max-body-bytes raises that", x.MaxBodyBytes)
	}
	if err == nil {
		x.request, err = x.parse(body)
	}
	if err != nil {
		return fault(http.StatusBadRequest, "the request cannot be read: %v", err)
	}
	for _, m := range x.request.Members() {
		// Some servers take Tools for tools.
		if i := slices.IndexFunc(governed, func(key string) bool { return key != m.Key && strings.EqualFold(key, m.Key) }); i >= 0 {
			return fault(http.StatusBadRequest, "the request has a key that differs from %q only in case", governed[i])
		}
	}
	x.base.Model = x.request.Get("model").Text()
	x.keeper = newKeeper(x.name, x.path, x.request.Canonical())
	return nil
}

// parse reads a request, an answer or an event. Agents cut texts inside emoji, so half of one is no fault.
func (x *exchange) parse(data []byte) (*jsonval.Value, error) {
	limits := x.Limits
	limits.LoneSurrogates = true
	v, err := jsonval.Parse(data, limits)
	if err == nil && v.Kind() != jsonval.Object {
		return nil, errors.New("JSON that is not an object")
	}
	return v, err
}

// about returns the exchange's request for one tool.
func (x *exchange) about(tool string, surface lang.Surface, args *jsonval.Value) enforce.Request {
	r := x.base
	r.Call.Tool, r.Call.Surface, r.Call.Args = tool, surface, args
	return r
}
