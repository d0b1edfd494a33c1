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

// childLog logs a child's output that is not a protocol message, at a limited rate.
type childLog struct {
	server  *Server
	limiter *rate.Limiter
	dropped atomic.Int64
}

func (l *childLog) copy(stderr io.Reader) {
	for lines := wire.NewLineReader(stderr, 64<<10); ; {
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
	// The detectors see one line at a time, so they would miss a private key that spans many.
	keyMaterial    = regexp.MustCompile(`^[A-Za-z0-9+/]{40,}=*$`)
	looksLikeError = regexp.MustCompile(`(?i)error|fatal|panic|not found`)
)

func (l *childLog) print(stream, line string) {
	if !l.limiter.Allow() {
		l.dropped.Add(1)
		return
	}
	switch {
	case keyMaterial.MatchString(line):
		line = "[redacted:base64]"
	case strings.Contains(line, `"jsonrpc"`):
		line = "[a protocol message]" // a debug trace, which contains arguments or a result
	}
	line = l.server.mask(line)
	if earlier := l.server.failureHint.Load(); earlier == nil || !looksLikeError.MatchString(*earlier) {
		l.server.failureHint.Store(&line)
	}
	log := l.server.options.Log
	if dropped := l.dropped.Swap(0); dropped > 0 {
		log = log.With("lines_dropped", dropped)
	}
	log.Info("server output", "stream", stream, "line", line)
}
