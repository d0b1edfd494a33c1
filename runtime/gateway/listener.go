package gateway

import (
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// boundedListener closes new connections while too many are open, and drops a
// client that stops reading. A stream may stay open and silent for any time.
type boundedListener struct {
	net.Listener
	max     int64
	timeout time.Duration
	log     *slog.Logger
	open    atomic.Int64
	warn    rate.Sometimes
}

func bound(l net.Listener, maxConns int, timeout time.Duration, log *slog.Logger) net.Listener {
	return &boundedListener{Listener: l, max: int64(maxConns), timeout: timeout, log: log, warn: rate.Sometimes{Interval: time.Minute}}
}

func (l *boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Load() < l.max {
			l.open.Add(1)
			return &boundedConn{conn, l.timeout, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		conn.Close()
		l.warn.Do(func() { l.log.Warn("new connections are refused; raise --max-connections", "open", l.max) })
	}
}

type boundedConn struct {
	net.Conn
	timeout time.Duration
	release func()
}

// writeStep is how much a client must take within the timeout.
const writeStep = 256 << 10

func (c *boundedConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.timeout)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+writeStep)])
			written += n
		}
	}
	return written, err
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *boundedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *boundedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
