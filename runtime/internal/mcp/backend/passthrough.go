package backend

import (
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A passthrough serves a session with one server, and changes as little as it can.
type passthrough struct{ forwarder }

func newPassthrough(s *session.Session, o Options) *passthrough {
	return &passthrough{forwarder{session: s, options: o}}
}

func (*passthrough) Serves(string) bool { return true }

func (*passthrough) TaskID(_ *catalog.Server, id string) (string, bool) { return id, id != "" }

func (*passthrough) ToClient(r *Request, srv *catalog.Server, m wire.Message) wire.Message {
	if srv == nil {
		return withSubscriptionID(r, m)
	}
	return m
}

func (p *passthrough) Route(r *Request) (*catalog.Server, wire.Message, *wire.Error) {
	srv := r.Catalog().Server(p.session.Server)
	if srv == nil {
		const removed = "server %s is no longer in the gateway's policy"
		return nil, r.Message, wire.Errorf(wire.CodeInternal, removed, p.session.Server)
	}
	return srv, r.Message, nil
}

func (p *passthrough) Serve(r *Request, srv *catalog.Server, m wire.Message) Response {
	if m.Method() == wire.Listen {
		return p.listen(r, srv, m)
	}
	return p.forward(r, srv, m, p.onResult)
}

func (p *passthrough) onResult(r *Request, l *session.Link, result *jsonval.Value) (*jsonval.Value, error) {
	switch method := r.Message.Method(); {
	case method == wire.Initialize:
		return result, p.noteInitialized(r, l, result)
	case method == wire.Discover:
		return withKnownRevisions(result), nil
	case wire.ListKey(method) != "":
		return p.filterPage(r, l, result)
	}
	_ = remember(r, l) // A subscription past the limits still works, until its server restarts.
	return result, nil
}

func (p *passthrough) noteInitialized(r *Request, l *session.Link, result *jsonval.Value) error {
	revision := wire.Revision(result.Get("protocolVersion").Text())
	if !revision.Supported() || revision.Stateless() {
		return errors.New("it chose a revision of the protocol that the gateway does not know")
	}
	l.Server.NoteHandshake(revision)
	// If an HTTP server keeps no session, its HTTP client gets none either.
	if !l.Tunnel || l.Conn.HasSession() {
		p.session.SetInitialized(r.Message.Params(), revision)
	}
	return nil
}

// withKnownRevisions removes the revisions that the gateway would refuse from the result of server/discover.
func withKnownRevisions(result *jsonval.Value) *jsonval.Value {
	all := result.Get("supportedVersions")
	known := wire.Select(all, func(v *jsonval.Value) bool { return wire.Revision(v.Text()).Supported() })
	if known == all {
		return result
	}
	return result.With("supportedVersions", known)
}

func (p *passthrough) Notify(r *Request) Response {
	srv, m, rejection := p.Route(r)
	if rejection != nil {
		return Response{Rejection: rejection}
	}
	l, err := p.session.Link(r.Ctx, srv)
	if err != nil {
		return failed(srv, err)
	}
	defer l.Release()
	initialized := m.Method() == wire.Initialized
	// If the gateway made the handshake, it has sent initialized too.
	if !initialized || l.Handshake.Revision == "" {
		if err := notify(r, l); err != nil {
			l.NoteResult(r.Ctx, err)
			return failed(srv, err)
		}
	}
	if initialized {
		l.OpenStream(r.Revision)
	}
	return Accepted
}

func (p *passthrough) Tick(idle time.Duration, _ bool) {
	if idle > session.LinkIdle {
		p.resumptions.clear()
	}
}
