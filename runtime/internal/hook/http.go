package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Path is the route of hooks, less the agent's name.
const Path = "/v1/hooks/"

// The request headers that carry a [Client].
const (
	homeHeader       = "Mcp-Firewall-Home"
	projectHeader    = "Mcp-Firewall-Project"
	hookHeader       = "Mcp-Firewall-Hook"
	unattendedHeader = "Mcp-Firewall-Unattended"
	stopHookHeader   = "Mcp-Firewall-Stop-Hook"
	waitHeader       = "Mcp-Firewall-Wait"
)

// answerHeader says what a response's body is. It also tells a gateway's pass from any other server's 200.
const (
	answerHeader                            = "Mcp-Firewall-Answer"
	answerNone, answerJSON, answerOfUnknown = "none", "json", "refusal"
)

const (
	maxWait     = time.Hour
	maxHookName = 64
)

// Route serves POST /v1/hooks/{agent}.
type Route struct {
	Handler
	Engine   func() *engine.Engine // returns the current engine
	MaxBytes int
	Limits   jsonval.Limits
	Budget   *budget.Budget
}

func (h *Route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, span := telemetry.StartRequest(r.Context(), telemetry.RouteHook, "", telemetry.FromHeader(r.Header))
	defer span.End()
	agent, id, e := agentOf(r), auth.From(ctx).Identity, h.Engine()
	if forms[agent] == nil {
		reply.Error(w, r, http.StatusNotFound, fmt.Sprintf("there is no such agent; the path must end in one of %v",
			lang.CodingAgents()))
		return
	}
	input := wire.Input{MaxBytes: h.MaxBytes, JSON: h.Limits, Account: h.Budget.Account(id.Owner())}
	ev, err := Read(ctx, agent, input, r.Body)
	client, clientErr := clientOf(r.Header)
	if err := cmp.Or(err, clientErr); err != nil {
		respond(w, ev.Fail(err))
		return
	}
	client.Identity, client.Trusted = id, e.Document().TrustsClient(id.Caller)
	respond(w, h.Answer(ctx, e, ev, client))
}

func agentOf(r *http.Request) lang.CodingAgent {
	return lang.CodingAgent(strings.ToLower(strings.TrimPrefix(r.URL.Path, Path)))
}

func clientOf(header http.Header) (Client, error) {
	c := Client{
		Home: header.Get(homeHeader), Project: header.Get(projectHeader), Hook: header.Get(hookHeader),
		Unattended: header.Get(unattendedHeader) == "true", HasStopHook: header.Get(stopHookHeader) == "true",
	}
	wait, err := lang.ParseDuration(cmp.Or(header.Get(waitHeader), "0s"))
	c.Wait = min(time.Duration(wait), maxWait)
	switch {
	case err != nil:
		return c, fmt.Errorf("%s is not a duration, such as 20s", waitHeader)
	case len(c.Hook) > maxHookName:
		return c, fmt.Errorf("%s is longer than %d bytes", hookHeader, maxHookName)
	}
	return c, nil
}

// respond always has status 200, since an agent that posts its events itself goes on after any other.
func respond(w http.ResponseWriter, a Answer) {
	kind := answerJSON
	if a.Refusal != "" {
		kind = answerOfUnknown
	} else if a.JSON == nil {
		kind, a.JSON = answerNone, jsonval.NewObject()
	}
	w.Header().Set(answerHeader, kind)
	reply.Encoded(w, http.StatusOK, append(a.JSON.Bytes(), '\n'))
}

// Refuse is the [reply.Refuser] of the route. A caller that is over a limit gets a refusal that its agent honours.
func Refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	isOverLimit := status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
	if agent := agentOf(r); isOverLimit && forms[agent] != nil {
		start, _ := io.ReadAll(io.LimitReader(r.Body, startBytes)) // a part is enough
		respond(w, readStart(agent, start).Fail(errors.New(message)))
		return
	}
	reply.Error(w, r, status, message)
}
