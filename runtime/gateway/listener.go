package gateway

import (
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// limitedListener closes new connections while too many are open, and drops a client that stops reading.
// It does not limit how long a stream stays open and idle.
type limitedListener struct {
	net.Listener
	limits Limits
	log    *slog.Logger
	open   atomic.Int64
	warn   rate.Sometimes
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Load() < int64(l.limits.Connections) {
			l.open.Add(1)
			return &limitedConn{conn, l.limits.ClientTimeout, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		conn.Close()
		l.warn.Do(func() {
			l.log.Warn("new connections are refused; raise --max-connections", "open", l.limits.Connections)
		})
	}
}

type limitedConn struct {
	net.Conn
	timeout time.Duration
	release func()
}

// writeChunk is how much a client must read within the timeout.
const writeChunk = 256 << 10

func (c *limitedConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.timeout)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+writeChunk)])
			written += n
		}
	}
	return written, err
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *limitedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *limitedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
