package transport

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// maxLabel limits the bytes of the run and conversation headers, which go into the audit log.
const maxLabel = 256

// ServeHTTP serves /mcp and /mcp/{server} to the caller that the request's context names.
func (t *Transport) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r := &backend.Request{Ctx: req.Context(), Route: telemetry.RouteMCP, Header: req.Header, InputOpen: context.Background()}
	r.Identity = auth.From(r.Ctx).Identity
	id, err := t.read(r, req)
	var shared *filter.Session
	var own *httpSession
	if err == nil {
		shared, own, err = t.findSession(r, req)
	}
	if err != nil {
		writeJSON(w, err.Status, err.Response(id))
		return
	}
	client := newHTTPClient(w, r)
	defer client.close()
	switch {
	case own != nil:
		t.serveInSession(own, req.Method, r, client)
	case req.Method == http.MethodGet:
		shared.ServeStream(r, client)
	case req.Method == http.MethodDelete:
		client.Reject(backend.ErrHTTPMethod)
	default:
		shared.Serve(r, client)
	}
}

func (t *Transport) serveInSession(s *httpSession, method string, r *backend.Request, client *httpClient) {
	r.HasSessionID, client.inFlight = true, &s.inFlight
	switch {
	case method == http.MethodGet:
		s.ServeStream(r, client)
	case method == http.MethodDelete:
		t.endSession(s, errors.New("the client has ended the session"))
		client.Finish(filter.Frame{Event: upstream.Event{Status: http.StatusNoContent}})
	case isInitialize(r.Message):
		client.newSession = s
		s.Serve(r, client)
		if !client.sentSessionID {
			t.endSession(s, errors.New("the session was never begun"))
		}
	case r.Message.IsRequest():
		remove, done, err := s.inFlight.add(r)
		if err != nil {
			client.Reject(err)
			return
		}
		defer done()
		client.beforeFinish = remove
		s.Serve(r, client)
	default:
		s.Serve(r, client)
	}
}

func isInitialize(m wire.Message) bool { return m.Method() == lang.Initialize && m.IsRequest() }

// read sets r.Message and r.Revision. It returns the message's ID, if that can be read, even when it fails.
func (t *Transport) read(r *backend.Request, req *http.Request) (id *jsonval.Value, err *wire.Error) {
	switch req.Method {
	case http.MethodPost:
		r.Message, id, err = t.readBody(req)
	case http.MethodGet, http.MethodDelete:
	default:
		err = backend.ErrHTTPMethod
	}
	if err != nil {
		return id, err
	}
	r.Revision, err = wire.CheckHeaders(req.Header, r.Message)
	return id, cmp.Or(err, checkLabel(req, filter.HeaderRun), checkLabel(req, filter.HeaderConversation))
}

func (t *Transport) readBody(req *http.Request) (m wire.Message, id *jsonval.Value, err *wire.Error) {
	input := t.input(auth.From(req.Context()).Owner())
	data, readErr := input.ReadAll(req.Context(), req.Body, req.ContentLength)
	if skipped, ok := errors.AsType[*wire.SkippedError](readErr); ok {
		return m, skipped.ID, t.unreadable(skipped.Err)
	}
	mediaType, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";")
	switch {
	case readErr != nil:
		err = backend.HTTPError(http.StatusRequestTimeout, "the body ended early, or came too slowly")
	case !strings.EqualFold(strings.TrimSpace(mediaType), "application/json") || req.Header["Content-Encoding"] != nil:
		const message = "Content-Type must be application/json, with no Content-Encoding"
		err = backend.HTTPError(http.StatusUnsupportedMediaType, message)
	default:
		m, readErr = input.Parse(req.Context(), data)
		if readErr == nil {
			return m, m.ID(), nil
		}
		err = t.unreadable(readErr)
	}
	return m, wire.ScanEnvelope(data).ID, err
}

func checkLabel(req *http.Request, header string) *wire.Error {
	if value := req.Header.Get(header); len(value) > maxLabel || plain.Line(value) != value {
		return wire.Errorf(wire.CodeInvalidRequest, "%s must be printable text of at most %d bytes", header, maxLabel)
	}
	return nil
}

// findSession returns either a session that the request shares with other clients, or the client's own, perhaps new.
func (t *Transport) findSession(r *backend.Request, req *http.Request) (*filter.Session, *httpSession, *wire.Error) {
	endpoint, id := req.PathValue("server"), req.Header.Get(wire.HeaderSession)
	c := t.filter.Pool.Catalog()
	key := session.Key{Caller: r.Identity.Caller, Owner: r.Identity.Owner(), Server: c.Endpoint(endpoint)}
	key.SignsIn = c.SignsIn(key.Server)
	share := func() (*filter.Session, *httpSession, *wire.Error) {
		key.Headers = c.HashHeaders(r.Identity, key.Server)
		return t.sharedSession(key, r.Message), nil, nil
	}
	switch unknown := c.CheckEndpoint(endpoint); {
	case unknown != nil:
		return nil, nil, backend.HTTPError(http.StatusNotFound, unknown.Error())
	case r.Revision.Stateless() && (id == "" || r.Message.IsRequest()):
		return share()
	case isInitialize(r.Message):
		own, err := t.beginSession(key, endpoint, r.Message)
		return nil, own, err
	case id == "":
		key.Unversioned = true
		return share()
	}
	own, err := t.sessionByID(id, key.Owner, endpoint)
	if err == nil && (r.Revision == "" || r.Revision.Stateless()) {
		r.Revision = own.Revision()
	}
	return nil, own, err
}

// Refuse turns a request away before it reaches a transport, in a form that MCP clients can show.
func Refuse(w http.ResponseWriter, req *http.Request, status int, message string) {
	writeJSON(w, status, backend.HTTPError(status, message).Response(wire.ReadEnvelope(nil, req.Body).ID))
}
