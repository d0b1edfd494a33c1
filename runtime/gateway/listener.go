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

// An ordinary request passes through the groups of strangers and of large heads within timeToAuthenticate, and few do so at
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
	// The connections that no request has claimed.
	large      group // They have sent more than largeHead, and shown no key with it.
	strangers  group
	idle       group // Their last request passed authentication.
	authorized group // Their request waits to be admitted, or the end of its response is being sent.
}

// A group has connections, oldest first.
type group struct {
	list.List
	cost int
}

func (g *group) oldest() *connection {
	if first := g.Front(); first != nil {
		return first.Value.(*connection)
	}
	return nil
}

func (g *group) hasOverdue() bool {
	return g.Len() > 0 && time.Since(g.oldest().since) > timeToAuthenticate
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
	switch {
	case l.large.Len() > fewLarge || l.large.hasOverdue():
		return l.large.oldest()
	case l.strangers.hasOverdue() || l.strangers.cost > l.memory/2 || l.strangers.Len() > l.limits.Connections/2:
		return l.strangers.oldest()
	case l.authorized.cost > l.memory/2 || l.authorized.Len() > l.limits.Connections/2:
		// Otherwise one caller could keep all new connections out.
		return l.authorized.oldest()
	}
	return cmp.Or(l.idle.oldest(), l.strangers.oldest(), l.large.oldest(), l.authorized.oldest())
}
