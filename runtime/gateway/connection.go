package gateway

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

// A connection also drops a client that stops reading. It does not limit how long a stream stays open and idle.
type connection struct {
	net.Conn
	listener *listener

	// The listener's lock guards the rest.
	state    connectionState
	isClosed bool
	head     int // the bytes that were read before its current request was authorized
	cost     int
	group    *group
	element  *list.Element
	since    time.Time // when it joined the group
}

type connectionState int

const (
	stranger   connectionState = iota // No request on it has passed authentication.
	idle                              // An earlier one has.
	authorized                        // The current one has, and no caller is charged for it.
	claimed                           // A caller is charged for it.
)

// update applies a change to the connection's state, and then closes connections until the listener is within its limits.
func (c *connection) update(change func()) {
	l := c.listener
	l.mu.Lock()
	change()
	c.regroup()
	var victims []*connection
	for victim := l.victim(); victim != nil; victim = l.victim() {
		victim.markClosed()
		victim.regroup()
		victims = append(victims, victim)
	}
	l.mu.Unlock()
	for _, victim := range victims {
		victim.Conn.Close()
		l.warn.Do(func() {
			l.log.Warn("connections without an open request are closed, to stay within --max-connections and --max-memory")
		})
	}
}

// regroup brings the connection's cost and group in line with its state.
func (c *connection) regroup() {
	l := c.listener
	cost, into := l.baseCost+headFactor*c.head, &l.strangers
	switch {
	case c.state == claimed || c.isClosed:
		cost, into = 0, nil
	case c.state == authorized:
		into = &l.authorized
	case c.head > largeHead:
		into = &l.large
	case c.state == idle:
		into = &l.idle
	}
	if c.group != nil {
		c.group.cost -= c.cost
	}
	if c.group != nil && c.group != into {
		c.group.Remove(c.element)
	}
	if into != nil && c.group != into {
		c.element, c.since = into.PushBack(c), time.Now()
	}
	if into != nil {
		into.cost += cost
	}
	l.used += cost - c.cost
	c.group, c.cost = into, cost
}

func (c *connection) markClosed() {
	if !c.isClosed {
		c.isClosed = true
		c.listener.open--
	}
}

func (c *connection) authorize() { c.update(func() { c.state = authorized }) }

// claim notes that a caller is charged for the connection, until unclaim is called.
func (c *connection) claim()   { c.update(func() { c.state = claimed }) }
func (c *connection) unclaim() { c.update(func() { c.state, c.head = authorized, 0 }) }

// endRequest notes that a response has been sent in full.
func (c *connection) endRequest() {
	c.update(func() {
		c.head = 0
		if c.state != stranger {
			c.state = idle
		}
	})
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.update(func() {
			// Once a request is authorized, what follows is its body, which is discarded or charged to the caller.
			if c.state == stranger || c.state == idle {
				c.head += n
			}
		})
	}
	return n, err
}

// writeChunk is how many bytes a client must read within the client time-out.
const writeChunk = 256 << 10

func (c *connection) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.listener.limits.ClientTimeout)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+writeChunk)])
			written += n
		}
	}
	return written, err
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *connection) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *connection) Close() error {
	c.update(c.markClosed)
	return c.Conn.Close()
}

type connectionKey struct{}

func unwrap(conn net.Conn) *connection {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*connection)
}

// withConnection is the server's ConnContext.
func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, unwrap(conn))
}

func connectionOf(ctx context.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

// noteIdle is the server's ConnState.
func noteIdle(conn net.Conn, state http.ConnState) {
	if state == http.StateIdle {
		unwrap(conn).endRequest()
	}
}
