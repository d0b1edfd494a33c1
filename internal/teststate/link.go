package teststate

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Link is a TCP proxy on loopback in front of PostgreSQL. A test uses it to simulate outages.
type Link struct {
	URL string // the database's URL, with the proxy's address

	mu     sync.Mutex
	cut    bool
	silent bool
	conns  []net.Conn
}

// NewLink forwards to the database at a URL until the test ends.
func NewLink(t testing.TB, database string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	u := parse(t, database)
	server := u.Host
	u.Host = listener.Addr().String()
	l := &Link{URL: u.String()}
	t.Cleanup(func() {
		listener.Close()
		l.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.forward(client, server)
		}
	}()
	return l
}

func (l *Link) forward(client net.Conn, server string) {
	defer client.Close()
	database, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer database.Close()
	l.mu.Lock()
	cut := l.cut
	l.conns = append(l.conns, client)
	l.mu.Unlock()
	if !cut {
		go func() {
			_, _ = io.Copy(lossyWriter{l, client}, database)
			client.Close()
		}()
		_, _ = io.Copy(lossyWriter{l, database}, client)
	}
}

// A lossyWriter drops what is written while its link is silent.
type lossyWriter struct {
	link *Link
	w    io.Writer
}

func (w lossyWriter) Write(data []byte) (int, error) {
	w.link.mu.Lock()
	silent := w.link.silent
	w.link.mu.Unlock()
	if silent {
		return len(data), nil
	}
	return w.w.Write(data)
}

// Cut closes every connection, and each new one, as a server that is down would.
func (l *Link) Cut() { l.reset(true) }

// Silence keeps connections open but drops everything sent on them, as a broken network would.
func (l *Link) Silence() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.silent = true
}

// Restore ends the outage: it closes the old connections and lets new ones through.
func (l *Link) Restore() { l.reset(false) }

func (l *Link) reset(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		conn.Close()
	}
	l.cut, l.silent, l.conns = cut, false, nil
}
