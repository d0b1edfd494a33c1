package upstream

import (
	"crypto/rand"
	"hash/maphash"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// internalIDPrefix keeps the gateway's request IDs apart from any client's.
var internalIDPrefix = "mcpfw-" + rand.Text()[:10] + "-"

func (c *Conn) newInternalID() *jsonval.Value {
	return jsonval.NewString(internalIDPrefix + strconv.FormatInt(c.lastID.Add(1), 10))
}

// matchesByID reports whether responses are matched to requests by ID alone, and not by their HTTP request.
func (c *Conn) matchesByID() bool { return c.OneStream() || c.HasSession() }

// replacementID returns the ID with which to send a client's request, or nil if the client's ID is safe to use.
func (c *Conn) replacementID(id *jsonval.Value) *jsonval.Value {
	switch {
	case !c.matchesByID():
	case c.options.Shared:
		return jsonval.NewInt(c.lastID.Add(1))
	case strings.HasPrefix(id.Text(), internalIDPrefix) || c.unanswered.has(id):
		return c.newInternalID()
	}
	return nil
}

// staleIDs contains the IDs of requests that ended with no response. A late response must not be mistaken for the
// response to a newer request with the same ID, whose result may be inspected less strictly.
type staleIDs struct {
	mu     sync.Mutex
	hashes map[uint64]bool
	all    bool // there were too many to keep, so every ID counts as stale
}

const maxStaleIDs = 1024

var idSeed = maphash.MakeSeed()

func hashID(id *jsonval.Value) uint64 { return maphash.String(idSeed, wire.IDKey(id)) }

func (s *staleIDs) has(id *jsonval.Value) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all || len(s.hashes) > 0 && s.hashes[hashID(id)]
}

func (s *staleIDs) add(id *jsonval.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all || len(s.hashes) >= maxStaleIDs {
		s.all, s.hashes = true, nil
		return
	}
	if s.hashes == nil {
		s.hashes = map[uint64]bool{}
	}
	s.hashes[hashID(id)] = true
}

func (x *Exchange) replaceID(id *jsonval.Value) {
	m := x.request.Message
	x.clientID, x.clientToken = m.ID(), m.Meta(wire.MetaProgress)
	m = m.Set(id, "id")
	if x.clientToken != nil {
		m = m.Set(id, "params", "_meta", wire.MetaProgress)
	}
	x.request.Message, x.request.Resumable = m, false // the client cannot resume a stream that uses another ID
}

// restoreID puts the client's ID and progress token back wherever a message names the request.
func (x *Exchange) restoreID(m wire.Message) wire.Message {
	body := "params"
	switch {
	case m.IsResponse():
		m, body = m.Set(x.clientID, "id"), "result"
	case m.Method() == lang.Progress && x.clientToken != nil:
		m = m.Set(x.clientToken, body, wire.MetaProgress)
	case m.Method() == lang.Cancelled && x.request.Revision.Stateless():
		m = m.Set(x.clientID, body, "requestId")
	}
	if m.Get(body).Get("_meta").Get(wire.MetaSubscription) != nil {
		m = m.Set(x.clientID, body, "_meta", wire.MetaSubscription)
	}
	return m
}
