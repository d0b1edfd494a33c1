package login

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/internal/plain"
)

const maxAddress = 64 << 10

// A Terminal talks to the person who signs in. It is for one goroutine.
type Terminal struct {
	In  io.Reader
	Out io.Writer
	// Browser opens an address, and may not return until the browser ends. If it is nil, the person opens the address.
	Browser func(address string) error

	reading sync.Once
	input   chan string
}

// lines returns the lines of input. One goroutine reads them all, since a read cannot be cancelled.
func (t *Terminal) lines() <-chan string {
	t.reading.Do(func() {
		t.input = make(chan string)
		go func() {
			defer close(t.input)
			scanner := bufio.NewScanner(t.In)
			for scanner.Buffer(nil, maxAddress); scanner.Scan(); {
				t.input <- strings.TrimSpace(scanner.Text())
			}
		}()
	})
	return t.input
}

// Say shows text, which may have a server's words.
func (t *Terminal) Say(text string) { fmt.Fprintln(t.Out, plain.Lines(text)) }

// Confirm asks a question to which an empty line means yes.
func (t *Terminal) Confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(t.Out, "%s [Y/n] ", plain.Line(question))
	select {
	case line, ok := <-t.lines():
		return ok && strings.HasPrefix("yes", strings.ToLower(line))
	case <-ctx.Done():
		return false
	}
}

// await sends the person to an authorization address, waits for the provider's answer, and gives that to `finish`.
func (t *Terminal) await(ctx context.Context, c *callback, address string, finish func(url.Values) error) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Query().Get("state") == "" {
		return errors.New("the provider's address for signing in is not one that a browser should open")
	}
	state, answers := u.Query().Get("state"), make(chan answer)
	defer c.serve(state, answers)()

	var pasted <-chan string
	offerPaste := func() {
		fmt.Fprintf(t.Out, "If your browser is on another machine, it will fail to load %s.\n"+
			"Copy the whole address from its address bar then, and paste it here.\n", c.redirectURI)
		pasted = t.lines()
	}
	opened := make(chan error, 1)
	fmt.Fprintf(t.Out, "Sign in at this address:\n\n  %s\n\n", plain.Line(u.String()))
	if t.Browser == nil {
		offerPaste()
	} else {
		fmt.Fprintln(t.Out, "Waiting for your browser. Ctrl-C gives up.")
		go func() { opened <- t.Browser(u.String()) }()
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-opened:
			if err != nil {
				fmt.Fprintf(t.Out, "Open the address yourself: %s.\n", plain.Line(err.Error()))
				offerPaste()
			}
		case a := <-answers:
			err := finish(a.query)
			a.outcome <- err
			return err
		case line, more := <-pasted:
			if !more {
				pasted = nil // the browser may still come
			} else if query, err := parsePasted(line, state); err == nil {
				return finish(query)
			} else if line != "" {
				fmt.Fprintf(t.Out, "That %v. Paste the one that starts with %s?\n", err, c.redirectURI)
			}
		}
	}
}

// parsePasted returns the query of a pasted address. A browser may leave out the scheme, and a person may add quotes.
func parsePasted(line, state string) (url.Values, error) {
	line, _, _ = strings.Cut(strings.Trim(line, `"'<>`), "#")
	_, text, _ := strings.Cut(line, "?")
	query, _ := url.ParseQuery(text) // what can be read is enough
	switch {
	case !query.Has("code") && !query.Has("error"):
		return nil, errors.New("is not the address at which the sign-in ends")
	case !isAnswer(query, state):
		return nil, errors.New("address is cut short, or belongs to another sign-in")
	}
	return query, nil
}
