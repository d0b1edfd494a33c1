package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// No error of this package contains a configured secret. Each is worded to follow "server NAME: ".
var (
	// ErrSessionExpired says that the server no longer knows the session, and has not run the request.
	ErrSessionExpired = errors.New("its session has expired")
	// ErrOtherTransport says that the server speaks the other HTTP transport, which a new connection will use. It counts
	// as [ErrSessionExpired].
	ErrOtherTransport error = otherTransportError{}
	// ErrNoConnection says that no connection to the server could be made, so it has not seen the request.
	ErrNoConnection = errors.New("it cannot be reached")
	// ErrResumable says that a stream ended early, at a point from which its client can resume it.
	ErrResumable = errors.New("its stream was interrupted")
	// ErrTooManyChildren says that the connection's owner has used up its quota of child processes.
	ErrTooManyChildren = fmt.Errorf("this caller has its share of the gateway's %d child processes, or all are in use; "+
		"end a session, or try again in a minute", maxChildren)

	errStreamBroken  = errors.New("its stream ended before the answer")
	errTooMuchOutput = errors.New("it sent more than the limit for one request, and no answer")
	errClosed        = errors.New("the connection to it was closed")
)

// connectionError explains why an HTTP request got no response.
func (s *Server) connectionError(address *url.URL, err error) error {
	cause := s.explainTLS(err)
	network, _ := errors.AsType[*net.OpError](err)
	notSent := cause != "" || network != nil && (network.Op == "dial" || network.Op == "proxyconnect")
	cause = cmp.Or(cause, s.mask(err.Error()))
	if proxy, _ := s.http.Proxy(&http.Request{URL: address}); proxy != nil {
		cause += fmt.Sprintf(" (through the proxy %s; NO_PROXY lists the hosts that need none)", proxy.Host)
	}
	if notSent {
		return fmt.Errorf("%w at %s: %s", ErrNoConnection, s.shown(address), cause)
	}
	return fmt.Errorf("it cannot be reached at %s: %s", s.shown(address), cause)
}

// RPCError is a server's JSON-RPC error in response to a request that the gateway made itself.
type RPCError struct {
	Response wire.Message // not inspected
	text     string
}

func (e *RPCError) Error() string { return e.text }

type otherTransportError struct{}

func (otherTransportError) Error() string {
	return "it speaks another HTTP transport than the one that was tried"
}
func (otherTransportError) Unwrap() error { return ErrSessionExpired }

type timeoutError struct {
	server *Server
	after  time.Duration
}

func (e timeoutError) Error() string {
	text := fmt.Sprintf("it gave no answer within %v", e.after)
	if address := e.server.address(); address != nil {
		text += " at " + e.server.shown(address)
	}
	return text
}

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// Cancellation is a cause for cancelling an exchange's context. It carries the client's notifications/cancelled,
// which the exchange then sends instead of making its own.
type Cancellation struct{ Notification wire.Message }

func (*Cancellation) Error() string { return "the client cancelled the request" }
func (*Cancellation) Unwrap() error { return context.Canceled }
