package upstream

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// noise logs what a child prints beside the protocol.
type noise struct {
	server  *Server
	limiter *rate.Limiter
	dropped *atomic.Int64
	telling *atomic.Pointer[string] // the line most likely to say why the child failed
}

func newNoise(s *Server) noise {
	return noise{s, rate.NewLimiter(20, 200), new(atomic.Int64), new(atomic.Pointer[string])}
}

func (n noise) copy(stderr io.Reader) {
	for lines := wire.NewLineReader(stderr, 64<<10); ; {
		line, err := lines.Next()
		switch {
		case errors.Is(err, wire.ErrTooLarge):
			n.dropped.Add(1)
		case err != nil:
			return
		default:
			n.log("stderr", string(line))
		}
	}
}

var (
	// A private key printed over many lines is no longer one to a detector that sees a line.
	keyMaterial = regexp.MustCompile(`^[A-Za-z0-9+/]{40,}=*$`)
	complaint   = regexp.MustCompile(`(?i)error|fatal|panic|not found`)
)

func (n noise) log(stream, line string) {
	if !n.limiter.Allow() {
		n.dropped.Add(1)
		return
	}
	switch {
	case keyMaterial.MatchString(line):
		line = "[redacted:base64]"
	case strings.Contains(line, `"jsonrpc"`):
		line = "[a protocol message]" // a debug trace, which holds arguments or a result
	}
	line = n.server.mask(line)
	if earlier := n.telling.Load(); earlier == nil || !complaint.MatchString(*earlier) {
		n.telling.Store(&line)
	}
	log := n.server.options.Log
	if dropped := n.dropped.Swap(0); dropped > 0 {
		log = log.With("lines_dropped", dropped)
	}
	log.Info("server output", "stream", stream, "line", line)
}
