package gateway

import (
	"cmp"
	"container/list"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// What a connection takes while no caller's request is charged for it, in bytes.
const (
	plainCost = 16 << 10
	tlsCost   = 48 << 10
	// net/http parses headers as they arrive, and the shortest take this many times their bytes.
	headFactor = 24
	largeHead  = 4 << 10
)

// An ordinary request passes through the lists of strangers and of large heads within timeToAuthenticate, and few do so at
// once. Such a connection is closed last.
const (
	timeToAuthenticate = time.Second
	fewLarge           = 8
)

// A listener limits the number of connections, and the memory of those that no request has claimed. At a limit it closes
// one of those, and not the new one, so that strangers cannot lock callers out.
type listener struct {
	net.Listener
	limits   Limits
	memory   int
	baseCost int
	log      *slog.Logger
	warn     rate.Sometimes

	mu   sync.Mutex
	open int
	used int
	// The connections that no request has claimed, oldest first.
	large     list.List // They have sent more than largeHead.
	strangers list.List
	trusted   list.List // They have had a request that passed authentication.
}

func newListener(l net.Listener, limits Limits, memory int, withTLS bool, log *slog.Logger) *listener {
	limited := &listener{Listener: l, limits: limits, memory: memory, baseCost: plainCost, log: log}
	limited.warn.Interval = time.Minute
	if withTLS {
		limited.baseCost = tlsCost
	}
	return limited
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn, listener: l}
	c.update(func() { l.open++ })
	return c, nil
}

// victim returns the connection to close while the listener is over a limit, or else nil. The listener must be locked.
func (l *listener) victim() *connection {
	if l.open <= l.limits.Connections && l.used <= l.memory {
		return nil
	}
	large, stranger, trusted := oldest(&l.large), oldest(&l.strangers), oldest(&l.trusted)
	switch {
	case l.large.Len() > fewLarge || large.isOverdue():
		return large
	case stranger.isOverdue():
		return stranger
	}
	return cmp.Or(trusted, stranger, large)
}

func (c *connection) isOverdue() bool { return c != nil && time.Since(c.since) > timeToAuthenticate }

func oldest(connections *list.List) *connection {
	if first := connections.Front(); first != nil {
		return first.Value.(*connection)
	}
	return nil
}
