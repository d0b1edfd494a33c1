package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// stopGrace is how long a child has to exit after its input is closed, and again after SIGTERM.
const stopGrace = time.Second

// A child is a server process that uses the stdio transport.
type child struct {
	*router
	owner    string // whose quota it uses
	log      childLog
	process  Process
	lines    chan wire.Message
	stopping sync.Once
	exited   chan struct{} // closed when the process has ended

	endedInMessage bool // its output ended in the middle of a message
}

// startChild starts the process. [child.run] must be called next.
func (s *Server) startChild(owner string, r *router) (*child, error) {
	cmd, err := s.command()
	if err != nil {
		return nil, err
	}
	if ok := quota.acquire(owner); !ok {
		return nil, ErrTooManyChildren
	}
	s.failureHint.Store(nil)
	process, err := s.options.StartProcess(cmd)
	if err != nil {
		quota.release(owner)
		return nil, fmt.Errorf("it cannot be started: %s; check its `command` and `dir`", s.mask(err.Error()))
	}
	return &child{
		router: r, owner: owner, process: process,
		log:   childLog{server: s, limiter: rate.NewLimiter(20, 200)},
		lines: make(chan wire.Message), exited: make(chan struct{}),
	}, nil
}

// run serves the child's pipes until it has exited and all its output has been read.
func (c *child) run() {
	p := c.process
	var readers sync.WaitGroup
	var readErr error
	reading, stopReading := context.WithCancel(context.Background())
	defer stopReading()
	readers.Go(func() { c.log.copy(reading, p.Stderr) })
	readers.Go(func() {
		readErr = c.read(reading, p.Stdout)
		go c.Close()
	})
	go c.writeLines()
	status := p.Wait()
	close(c.exited)
	// A descendant that left the process group may keep the pipes open, so close them after a while.
	timer := time.AfterFunc(slowClientTimeout+stopGrace, func() {
		closeAll(p.Stdout, p.Stderr)
		stopReading()
	})
	readers.Wait()
	timer.Stop()
	closeAll(p.Stdin, p.Stdout, p.Stderr)
	quota.release(c.owner)
	c.err = cmp.Or(readErr, fmt.Errorf("its process ended (%s)", status))
	if c.endedInMessage {
		c.err = fmt.Errorf("%w in the middle of a message", c.err)
	}
	close(c.done)
}

// read routes the child's output until it ends.
func (c *child) read(ctx context.Context, stdout io.Reader) error {
	lines := c.input.Lines(ctx, stdout)
	for {
		line, err := lines.Next()
		skipped, wasSkipped := errors.AsType[*wire.SkippedError](err)
		switch {
		case wasSkipped:
			c.dropUnreadable(skipped.Envelope, c.server.unreadable(skipped.Err, int(skipped.Length)))
		case errors.Is(err, wire.ErrTooLarge):
			return c.server.unreadable(err, c.input.MaxBytes)
		case err != nil:
			return nil
		default:
			c.routeLine(ctx, line, lines.Unterminated)
		}
	}
}

// routeLine passes a line on. An unterminated line is the child's last.
func (c *child) routeLine(ctx context.Context, line []byte, unterminated bool) {
	m, err := c.server.parse(ctx, c.input, line)
	if err == nil {
		c.route(m)
		return
	}
	switch envelope, isMessage := wire.ScanDamaged(line); {
	case line[0] == '{' && unterminated:
		c.endedInMessage = true // The end of its process fails the waiting requests, and says why.
	case isMessage:
		c.dropUnreadable(envelope, err)
	default:
		c.log.print("stdout", string(line))
	}
}

func (c *child) call(ctx context.Context, r Request) (source, error) {
	p, err := c.add(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := c.notify(ctx, r); err != nil {
		c.remove(p)
		return nil, err
	}
	return p, nil
}

// writeLines is the only goroutine that writes to the child. Senders can therefore give up if the child stops reading.
func (c *child) writeLines() {
	for stdin := wire.NewLineWriter(c.process.Stdin); ; {
		select {
		case m := <-c.lines:
			if err := stdin.Write(m); err != nil {
				c.Close()
				return
			}
		case <-c.exited:
			return
		}
	}
}

func (c *child) notify(ctx context.Context, r Request) error {
	select {
	case c.lines <- r.Message:
		return nil
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *child) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

// Close closes the child's input. If the child does not exit in time, Close terminates it, and finally kills it.
func (c *child) Close() {
	c.stopping.Do(func() {
		for _, step := range []func(){func() { closeAll(c.process.Stdin) }, c.process.Terminate, c.process.Kill} {
			step()
			select {
			case <-c.exited:
				return
			case <-time.After(stopGrace):
			}
		}
	})
	<-c.done
}

const maxChildren = 256

// A childQuota divides maxChildren processes among owners. An owner can start a child only while it has fewer children
// than there are free slots, so a single owner gets at most half.
type childQuota struct {
	mu      sync.Mutex
	total   int
	byOwner map[string]int
}

var quota = childQuota{byOwner: map[string]int{}}

func (c *childQuota) acquire(owner string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byOwner[owner] >= maxChildren-c.total {
		return false
	}
	c.total++
	c.byOwner[owner]++
	return true
}

func (c *childQuota) release(owner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total--
	c.byOwner[owner]--
	if c.byOwner[owner] == 0 {
		delete(c.byOwner, owner)
	}
}

// childLog logs a child's output that is not a protocol message, at a limited rate.
type childLog struct {
	server  *Server
	limiter *rate.Limiter
	dropped atomic.Int64
}

func (l *childLog) copy(ctx context.Context, stderr io.Reader) {
	for lines := (wire.Input{MaxBytes: 64 << 10}).Lines(ctx, stderr); ; {
		line, err := lines.Next()
		switch {
		case errors.Is(err, wire.ErrTooLarge):
			l.dropped.Add(1)
		case err != nil:
			return
		default:
			l.print("stderr", string(line))
		}
	}
}

var (
	// keyMaterial matches a line of base64. The detectors see one line at a time, so they would miss a private key.
	keyMaterial    = lazyregexp.New(`^[A-Za-z0-9+/]{40,}=*$`)
	looksLikeError = lazyregexp.New(`(?i)error|fatal|panic|not found`)
)

func (l *childLog) print(stream, line string) {
	if !l.limiter.Allow() {
		l.dropped.Add(1)
		return
	}
	switch {
	case keyMaterial().MatchString(line):
		line = "[redacted:base64]"
	case strings.Contains(line, `"jsonrpc"`):
		line = "[a protocol message]" // a debug trace, which contains arguments or a result
	}
	line = l.server.mask(line)
	if earlier := l.server.failureHint.Load(); earlier == nil || !looksLikeError().MatchString(*earlier) {
		l.server.failureHint.Store(&line)
	}
	log := l.server.options.Log
	if dropped := l.dropped.Swap(0); dropped > 0 {
		log = log.With("lines_dropped", dropped)
	}
	log.Info("server output", "stream", stream, "line", line)
}
