package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// maxLabel bounds the headers that go into the record.
const maxLabel = 256

// ServeHTTP serves /mcp and /mcp/{server} to the caller that the request's context names.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r := &request{ctx: req.Context(), config: p.config.Load(), header: req.Header}
	var id *jsonval.Value
	var err *wire.Error
	switch req.Method {
	case http.MethodPost:
		id, err = p.readPost(r, req)
	case http.MethodGet, http.MethodDelete:
		r.revision, err = wire.CheckHeaders(req.Header, wire.Message{})
	default:
		err = errHTTPMethod
	}
	if err == nil {
		err = p.findSession(r, req)
	}
	if err != nil {
		writeError(w, err, id)
		return
	}

	out := newHTTPSink(w, r)
	defer out.close()
	r.out = out
	switch s := r.session; {
	case req.Method == http.MethodGet:
		r.serveStream(out)
	case req.Method == http.MethodDelete && s.shared:
		r.reject(errHTTPMethod)
	case req.Method == http.MethodDelete:
		s.end(errors.New("the client has ended the session"))
		w.WriteHeader(http.StatusNoContent)
	case r.message.Method() == wire.Initialize && !s.shared:
		if r.serve(); !out.gaveSession {
			s.end(errors.New("the session was never begun"))
		}
	case r.message.IsRequest() && !s.shared:
		if land, ok := s.flights.board(r); ok {
			defer land()
			r.serve()
		}
	default:
		r.serve()
	}
}

var errHTTPMethod = &wire.Error{Status: http.StatusMethodNotAllowed, Code: wire.CodeInvalidRequest, Message: "send each message in a POST; GET and DELETE need a session"}

// readPost sets the request's message and revision. It returns the id as far as it can be read.
func (p *Proxy) readPost(r *request, req *http.Request) (*jsonval.Value, *wire.Error) {
	b := wire.Borrow()
	defer b.Return()
	data, readErr := b.ReadAll(req.Body, req.ContentLength, p.options.MaxBodyBytes)
	kind, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";")
	var err *wire.Error
	switch {
	case errors.Is(readErr, wire.ErrTooLarge):
		err = p.tooLarge()
	case readErr != nil:
		err = &wire.Error{Status: http.StatusRequestTimeout, Code: wire.CodeInvalidRequest, Message: "the body ended early, or came too slowly"}
	case !strings.EqualFold(strings.TrimSpace(kind), "application/json") || req.Header["Content-Encoding"] != nil:
		err = &wire.Error{Status: http.StatusUnsupportedMediaType, Code: wire.CodeInvalidRequest, Message: "Content-Type must be application/json, with no Content-Encoding"}
	default:
		r.message, err = wire.Parse(data, p.options.Limits)
	}
	if err != nil {
		return wire.SketchOf(data).ID, err
	}
	r.revision, err = wire.CheckHeaders(req.Header, r.message)
	return r.message.ID(), err
}

func (p *Proxy) tooLarge() *wire.Error {
	return &wire.Error{
		Status: http.StatusRequestEntityTooLarge, Code: wire.CodeInvalidRequest,
		Message: fmt.Sprintf("the message is larger than the gateway's limit of %d bytes (--max-body-bytes)", p.options.MaxBodyBytes),
	}
}

// findSession sets the session that the request names, begins, or shares.
func (p *Proxy) findSession(r *request, req *http.Request) *wire.Error {
	for _, name := range []string{headerRun, headerConversation} {
		if value := req.Header.Get(name); len(value) > maxLabel || plain.Line(value) != value {
			return wire.Errorf(wire.CodeInvalidRequest, "%s must be printable text of at most %d bytes", name, maxLabel)
		}
	}
	caller, endpoint, id := auth.From(r.ctx).Caller, req.PathValue("server"), req.Header.Get(wire.HeaderSession)
	only, ok := r.config.endpoint(endpoint)
	switch {
	case !ok:
		return &wire.Error{Status: http.StatusNotFound, Code: wire.CodeInvalidRequest, Message: r.config.noServer(endpoint).Error()}
	case r.revision.Stateless() && (id == "" || r.message.IsRequest()):
		r.session = p.sharedSession(sharedKey(caller, only, r.message), false)
	case r.message.Method() == wire.Initialize && r.message.IsRequest():
		var err error
		if r.session, err = p.httpSession(caller, endpoint, only); err != nil {
			return &wire.Error{Status: http.StatusServiceUnavailable, Code: wire.CodeInternal, Message: err.Error()}
		}
	case id == "":
		r.session = p.sharedSession(sessionKey{caller: caller, only: only, bare: true}, false)
	default:
		if r.session = p.sessions.find(id, caller, endpoint); r.session == nil {
			return errNoSession
		}
		r.flights = &r.session.flights
		if _, agreed := r.session.greeted(); r.revision == "" || r.revision.Stateless() {
			r.revision = agreed
		}
	}
	return nil
}

// sharedKey returns the key of the session that a modern message shares.
func sharedKey(caller, only string, m wire.Message) sessionKey {
	key := sessionKey{caller: caller, only: only}
	if only == "" {
		key.abilities = abilitiesOf(m.Meta(wire.MetaCapabilities))
	}
	return key
}

func (c *config) noServer(name string) error {
	return fmt.Errorf("the policy has no enabled server %q%s", plain.Cut(name, 100), spell.Hint(name, c.names))
}

// Refuse turns a request away before it reaches a proxy, in a form that MCP clients can show.
func Refuse(w http.ResponseWriter, req *http.Request, status int, message string) {
	// Whoever is refused buys little reading. Clients put the id first or last in a small body.
	data, _ := wire.ReadAll(req.Body, req.ContentLength, 64<<10)
	writeError(w, &wire.Error{Status: status, Code: wire.CodeInvalidRequest, Message: message}, wire.SketchOf(data).ID)
}

func writeError(w http.ResponseWriter, e *wire.Error, id *jsonval.Value) {
	writeJSON(w, e.Status, e.Response(id))
}
