package relay

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// An exchange is one request and its response.
type exchange struct {
	*Relay
	engine *engine.Engine
	ctx    context.Context
	w      http.ResponseWriter
	req    *http.Request
	base   enforce.Request // the fields that all its calls and events share

	providerName string
	provider     lang.Provider
	path         string
	api          llm.API
	secrets      []string // the environment's values in the request to the provider

	body       *jsonval.Value // of the request, as the client sent it
	sealer     sealer
	enforced   bool              // false in shadow mode or with no policy; the response then passes unchanged
	addedUsage bool              // the relay asked the provider for usage that the client did not ask for
	events     *wire.EventWriter // set once a stream to the client has begun
}

func (x *exchange) serve() *apiError {
	if apiErr := x.readRequest(); apiErr != nil {
		return apiErr
	}
	x.enforced = x.engine.Enforces(x.base.Call.Caller)
	if apiErr := x.checkOffers(); apiErr != nil {
		return apiErr
	}
	outgoing, apiErr := x.inspectResults()
	if apiErr != nil {
		return apiErr
	}
	if chat, ok := x.api.(llm.Chat); ok && len(x.provider.Prices) > 0 {
		withUsage := chat.WithUsage(outgoing)
		outgoing, x.addedUsage = withUsage, withUsage != outgoing
	}
	if x.enforced {
		if apiErr := x.deliverHeld(); apiErr != noHeldResponse {
			return apiErr
		}
		if apiErr := x.checkSpendCap(); apiErr != nil {
			return apiErr
		}
	}
	return x.callModel(outgoing)
}

// inspectedKeys are the members of a request that the relay reads, in any API.
var inspectedKeys = []string{
	"model", "tools", "functions", "mcp_servers", "web_search_options", "prompt", "multi_agent", "background",
	"messages", "input", "stream", "stream_options",
}

func (x *exchange) readRequest() *apiError {
	if encoding := x.req.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return errorf(http.StatusUnsupportedMediaType,
			"the request is compressed, so it cannot be judged: turn off the client's request compression")
	}
	body, err := wire.ReadAll(x.req.Body, x.req.ContentLength, x.MaxBodyBytes)
	if errors.Is(err, wire.ErrTooLarge) {
		return errorf(http.StatusRequestEntityTooLarge,
			"the request is larger than %d bytes; the gateway's --max-body-bytes raises that", x.MaxBodyBytes)
	}
	if err == nil {
		x.body, err = x.parse(body)
	}
	if err != nil {
		return errorf(http.StatusBadRequest, "the request cannot be read: %v", err)
	}
	for _, m := range x.body.Members() {
		// Some servers read "Tools" as "tools", which would bypass the relay's checks.
		for _, key := range inspectedKeys {
			if key != m.Key && strings.EqualFold(key, m.Key) {
				return errorf(http.StatusBadRequest, "the request has a key that differs from %q only in case", key)
			}
		}
	}
	x.base.Model = x.body.Get("model").Text()
	x.sealer = newSealer(x.providerName, x.path, x.body.Canonical())
	return nil
}

// parse reads a request, a response or an event. It allows lone surrogates, since agents truncate text inside emoji.
func (x *exchange) parse(data []byte) (*jsonval.Value, error) {
	limits := x.Limits
	limits.LoneSurrogates = true
	v, err := jsonval.Parse(data, limits)
	if err == nil && v.Kind() != jsonval.Object {
		return nil, errors.New("JSON that is not an object")
	}
	return v, err
}

// toolRequest returns the enforcer's request for one tool.
func (x *exchange) toolRequest(tool string, surface lang.Surface, args *jsonval.Value) enforce.Request {
	r := x.base
	r.Call.Tool, r.Call.Surface, r.Call.Args = tool, surface, args
	return r
}
