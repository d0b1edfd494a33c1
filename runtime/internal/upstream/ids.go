package upstream

import (
	"crypto/rand"
	"hash/maphash"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// ownPrefix keeps the gateway's request ids apart from any client's.
var ownPrefix = "mcpfw-" + rand.Text()[:10] + "-"

func (c *Conn) ownID() *jsonval.Value {
	return jsonval.NewString(ownPrefix + strconv.FormatInt(c.serial.Add(1), 10))
}

// matchesByID reports whether only its id says which request a response is for.
func (c *Conn) matchesByID() bool { return c.child != nil || c.HasSession() }

// substitute returns the id that a client's request must leave with, or nil if its own will do.
func (c *Conn) substitute(id *jsonval.Value) *jsonval.Value {
	switch {
	case !c.matchesByID():
	case c.use.Shared:
		return jsonval.NewInt(c.serial.Add(1))
	case strings.HasPrefix(id.Text(), ownPrefix) || c.unanswered.has(id):
		return c.ownID()
	}
	return nil
}

// staleIDs are those of requests that ended with no response. The server may still send it, and it
// must not be taken for that of a later request with the same id, whose rules may be laxer.
type staleIDs struct {
	mu     sync.Mutex
	hashes map[uint64]bool
	all    bool // there were too many to keep
}

const maxStaleIDs = 1024

var idSeed = maphash.MakeSeed()

func hashID(id *jsonval.Value) uint64 { return maphash.String(idSeed, wire.Key(id)) }

func (s *staleIDs) has(id *jsonval.Value) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all || len(s.hashes) > 0 && s.hashes[hashID(id)]
}

func (s *staleIDs) add(id *jsonval.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all = s.all || len(s.hashes) >= maxStaleIDs; s.all {
		s.hashes = nil
		return
	}
	if s.hashes == nil {
		s.hashes = map[uint64]bool{}
	}
	s.hashes[hashID(id)] = true
}

func (x *Exchange) remap(id *jsonval.Value) {
	m := x.request.Message
	x.id, x.token = m.ID(), m.Meta(wire.MetaProgress)
	if m = m.Set(id, "id"); x.token != nil {
		m = m.Set(id, "params", "_meta", wire.MetaProgress)
	}
	x.request.Message, x.request.Resumable = m, false // a client that resumed would look for its own id
}

// restore puts the client's id and token back wherever a message names the request.
func (x *Exchange) restore(m wire.Message) wire.Message {
	body := "params"
	switch {
	case m.IsResponse():
		m, body = m.Set(x.id, "id"), "result"
	case m.Method() == wire.Progress && x.token != nil:
		m = m.Set(x.token, body, wire.MetaProgress)
	case m.Method() == wire.Cancelled && x.request.Revision.Stateless():
		m = m.Set(x.id, body, "requestId")
	}
	if m.Get(body).Get("_meta").Get(wire.MetaSubscription) != nil {
		m = m.Set(x.id, body, "_meta", wire.MetaSubscription)
	}
	return m
}
