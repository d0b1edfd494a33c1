package gateway

import (
	"log/slog"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// A fakeConn always has data to read.
type fakeConn struct{ net.Conn }

func (fakeConn) Read(p []byte) (int, error) { return len(p), nil }
func (fakeConn) Close() error               { return nil }

type fakeListener struct{ net.Listener }

func (fakeListener) Accept() (net.Conn, error) { return fakeConn{}, nil }

func TestWhichConnectionIsClosedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newListener(fakeListener{}, Limits{Connections: 6}, 1<<30, false, slog.New(slog.DiscardHandler))
		accept := func() *connection {
			conn, _ := l.Accept()
			return conn.(*connection)
		}
		responding, running, resting, oldStranger, largeHead := accept(), accept(), accept(), accept(), accept()
		running.claim()
		responding.unclaim()
		resting.authorize()
		resting.endRequest()
		_, _ = largeHead.Read(make([]byte, 5000))
		time.Sleep(2 * timeToAuthenticate)
		newStranger := accept()
		order := []*connection{largeHead, oldStranger, resting, newStranger, responding}
		for want := 1; want < len(order); want++ {
			accept().claim()
			if firstOpen := slices.IndexFunc(order, func(c *connection) bool { return !c.isClosed }); firstOpen != want {
				t.Fatalf("after %d more connections, the first open one is number %d", want, firstOpen)
			}
		}
		if extra := accept(); !extra.isClosed || running.isClosed || responding.isClosed || l.open != 6 || l.used != plainCost {
			t.Errorf("with a request on every connection, %d are open, and %d bytes used", l.open, l.used)
		}
	})
}

func TestAFloodOfStrangersClosesNoCallersConnection(t *testing.T) {
	l := newListener(fakeListener{}, Limits{Connections: 10_000}, 1<<20, false, slog.New(slog.DiscardHandler))
	conn, _ := l.Accept()
	caller := conn.(*connection)
	for i, step := range []func(){caller.authorize, caller.claim, caller.unclaim, caller.endRequest} {
		step()
		for range 200 {
			_, _ = l.Accept()
		}
		if caller.isClosed {
			t.Fatalf("it was closed after step %d", i)
		}
	}
}

func TestRefusedRequestsThatStallKeepNoNewConnectionOut(t *testing.T) {
	l := newListener(fakeListener{}, Limits{Connections: 10}, 1<<30, false, slog.New(slog.DiscardHandler))
	for i := range 30 {
		conn, _ := l.Accept()
		if conn.(*connection).isClosed {
			t.Fatalf("connection %d was closed", i)
		}
		conn.(*connection).authorize()
	}
}

func TestLargeHeadsCannotDisplaceANewConnection(t *testing.T) {
	const memory = 40 << 20
	l := newListener(fakeListener{}, Limits{Connections: 10_000}, memory, true, slog.New(slog.DiscardHandler))
	first, _ := l.Accept()
	for range 2000 {
		conn, _ := l.Accept()
		_, _ = conn.Read(make([]byte, 64<<10))
		if l.used > memory {
			t.Fatalf("%d bytes are used", l.used)
		}
	}
	if first.(*connection).isClosed {
		t.Error("the connection that had sent nothing yet was closed")
	}
}
