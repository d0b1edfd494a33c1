package login

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// errPort means that the redirect URI's port cannot be used, usually because it is taken.
var errPort = errors.New("the sign-in's port cannot be opened")

// A callback is the port to which the provider sends the browser back.
type callback struct {
	redirectURI string
	path        string
	listeners   []net.Listener
}

// listen opens the port of a redirect URI. Port 0 is any free one.
func listen(redirectURI string) (*callback, error) {
	u, err := url.Parse(redirectURI)
	if err != nil || u.Scheme != "http" || u.Port() == "" || u.User != nil || u.RawQuery+u.Fragment != "" ||
		addressesOf[u.Hostname()] == nil {
		return nil, fmt.Errorf("%q is not a redirect URI on this machine: write it like %s, with 127.0.0.1, [::1] or localhost",
			redirectURI, RedirectURI("SERVER"))
	}
	c := &callback{path: u.Path}
	for i, address := range addressesOf[u.Hostname()] {
		l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(address, u.Port()))
		if err != nil && i == 0 {
			return nil, fmt.Errorf("%w: %w", errPort, err)
		} else if err == nil { // a machine may lack IPv6
			c.listeners = append(c.listeners, l)
			u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
		}
	}
	c.redirectURI = u.String()
	return c, nil
}

var addressesOf = map[string][]string{"127.0.0.1": {"127.0.0.1"}, "::1": {"::1"}, "localhost": {"127.0.0.1", "::1"}}

// close frees the port.
func (c *callback) close() {
	for _, l := range c.listeners {
		l.Close()
	}
}

// An answer is the query with which the provider has sent the browser back.
type answer struct {
	query   url.Values
	outcome chan<- error // buffered
}

// isAnswer reports whether a query belongs to the sign-in that has this state.
func isAnswer(query url.Values, state string) bool {
	return subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(state)) == 1
}

// serve passes on the requests that have the state, until `stop` is called. Any other request changes nothing, so that
// a web page or an old tab cannot end the sign-in.
func (c *callback) serve(state string, answers chan<- answer) (stop func()) {
	stopped := make(chan struct{})
	handle := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if r.Method != http.MethodGet || r.URL.Path != c.path && (c.path != "" || r.URL.Path != "/") {
			http.NotFound(w, r)
			return
		}
		if !isAnswer(r.URL.Query(), state) {
			http.Error(w, "This is not the sign-in that mcpfw is waiting for. Open the address that it has printed last.",
				http.StatusBadRequest)
			return
		}
		outcome := make(chan error, 1)
		select {
		case <-stopped:
			http.Error(w, "This sign-in has ended. See the terminal.", http.StatusGone)
			return
		case answers <- answer{r.URL.Query(), outcome}:
		}
		if <-outcome != nil {
			http.Error(w, "The sign-in has failed. The terminal says why.", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, "You are signed in. Close this tab, and go back to the terminal.")
	}
	server := &http.Server{Handler: http.HandlerFunc(handle), ReadTimeout: 10 * time.Second, MaxHeaderBytes: maxAddress}
	server.SetKeepAlivesEnabled(false)
	for _, l := range c.listeners {
		go func() { _ = server.Serve(l) }()
	}
	return func() {
		close(stopped)
		// The browser gets its page. It may also have opened a spare connection, which is not worth a longer wait.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		server.Close()
	}
}
