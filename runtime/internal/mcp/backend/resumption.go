package backend

import (
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A client can resume its session's last maxResumable streams, as long as their requests fit in maxResumableBytes in
// all. It can resume each from any of the last maxResumeEvents events.
const (
	maxResumable      = 64
	maxResumableBytes = 1 << 20
	maxResumeEvents   = 256

	maxEventID = 512 // in bytes
	maxRetry   = 10  // in digits
)

// resumptions maps event IDs to requests. A response on a resumed stream is matched to its request by event ID, never
// by JSON-RPC ID, which the client could have reused for a call whose output is inspected less strictly.
type resumptions struct {
	session *session.Session

	mu      sync.Mutex
	streams []*resumption
	bytes   int
}

type resumption struct {
	message    wire.Message
	call       *enforce.Result
	generation int64
	events     []string
	cost       int // what the session is charged for it
}

// note records which request an event belongs to. It strips the ID and retry time if the client cannot resume there.
func (rs *resumptions) note(r *Request, l *session.Link, e upstream.Event) upstream.Event {
	switch {
	case e.ID == "" && e.Retry == "":
	case !clientResumes(r, l), len(e.ID) > maxEventID, len(e.Retry) > maxRetry, detect.Scan(e.ID, detect.Secret) != 0:
		e.ID, e.Retry = "", ""
	case e.ID != "" && r.Message.IsRequest():
		if added := rs.add(r, e.ID); added {
			r.sentEventID = true
		} else {
			e.ID, e.Retry = "", ""
		}
	}
	return e
}

// add reports false if there is no memory to remember the event.
func (rs *resumptions) add(r *Request, event string) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	i := slices.IndexFunc(rs.streams, func(s *resumption) bool { return s.message == r.Message })
	if i < 0 {
		if opened := rs.open(r); !opened {
			return false
		}
		i = len(rs.streams) - 1
	}
	s := rs.streams[i]
	if len(s.events) < maxResumeEvents {
		if err := rs.session.TryKeep(maxEventID, budget.Running); err != nil {
			return false
		}
		s.cost += maxEventID
	}
	s.events = append(s.events[max(0, len(s.events)-maxResumeEvents+1):], event)
	return true
}

// open remembers a request. If the caller is short of memory, the session's earlier requests are forgotten.
func (rs *resumptions) open(r *Request) bool {
	size := r.Message.Size()
	for len(rs.streams) >= maxResumable || rs.bytes+size > maxResumableBytes && len(rs.streams) > 0 {
		rs.forgetOldest(1)
	}
	cost := 1<<10 + 2*r.Message.DocumentSize() + r.Message.Footprint()
	if err := rs.session.TryKeep(cost, budget.Queued); err != nil {
		rs.forgetOldest(len(rs.streams))
		if err := rs.session.TryKeep(cost, budget.Running); err != nil {
			return false
		}
	}
	opened := &resumption{message: r.Message, call: r.DecidedCall, generation: r.generation, cost: cost}
	rs.streams = append(rs.streams, opened)
	rs.bytes += size
	return true
}

func (rs *resumptions) forgetOldest(n int) {
	for _, s := range rs.streams[:n] {
		rs.bytes -= s.message.Size()
		rs.session.Free(s.cost)
	}
	rs.streams = slices.Delete(rs.streams, 0, n)
}

func (rs *resumptions) find(event string) *resumption {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, s := range slices.Backward(rs.streams) {
		if slices.Contains(s.events, event) {
			return s
		}
	}
	return nil
}

func (rs *resumptions) clear() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.forgetOldest(len(rs.streams))
}
