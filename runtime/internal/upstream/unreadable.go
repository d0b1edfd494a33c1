package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// UnreadableError reports output that cannot be inspected, and so must not be forwarded.
type UnreadableError struct {
	Signal string // for the audit log
	Length int    // the bytes that were read
	Cause  string // never quotes the output
}

// The signals of output that is blocked before any detector sees it.
const (
	signalOversized   = "oversized"
	signalNoMemory    = "out_of_memory"
	signalUnparseable = "unparseable"
)

func (e *UnreadableError) Error() string { return "its answer cannot be read: " + e.Cause }

// TooLarge reports whether a smaller answer could have been read.
func (e *UnreadableError) TooLarge() bool { return e.Signal != signalUnparseable }

// unreadable explains why `length` bytes of output could not be read or parsed.
func (s *Server) unreadable(err error, length int) *UnreadableError {
	e := &UnreadableError{Signal: signalOversized, Length: length}
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		e.Cause = fmt.Sprintf("it is larger than the limit of %d bytes (--max-response-bytes)", s.options.MaxBytes)
	case errors.Is(err, jsonval.ErrLimit):
		e.Cause = err.Error() + " (--max-json-nodes, --max-json-depth)"
	case wire.IsOverLimit(err):
		e.Signal, e.Cause = signalNoMemory, "the gateway had no memory for it (--max-memory)"
	default:
		e.Signal, e.Cause = signalUnparseable, err.Error()
	}
	return e
}

func (s *Server) parse(ctx context.Context, input wire.Input, data []byte) (wire.Message, error) {
	data = wire.TrimByteOrderMark(data)
	m, err := input.Parse(ctx, data)
	if bad, ok := errors.AsType[*jsonval.SyntaxError](err); ok {
		err = explainSyntax(data, bad)
	}
	if err != nil {
		return m, s.unreadable(err, len(data))
	}
	m.Value = s.hideTokens(m.Value)
	// A server's error often quotes the request, including the gateway's credentials, so hide those.
	if failure := m.Get("error"); failure != nil {
		if masked := failure.MapStrings(func(_, text string) string { return s.hideSecrets(text) }); masked != failure {
			m = m.Set(masked, "error")
		}
	}
	return m, nil
}

// explainSyntax names what a server has sent in place of JSON, if that is one of the usual things.
func explainSyntax(data []byte, bad *jsonval.SyntaxError) error {
	starts := func(text []byte, prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) })
	}
	text, at := bytes.TrimSpace(data), data[min(bad.Offset, len(data)):]
	switch {
	case starts(data, "\x1f\x8b"):
		return errors.New("it is compressed with gzip, and not JSON")
	case starts(data, "\xff\xfe", "\xfe\xff", "{\x00", "\x00{", "\x00\x00"):
		return errors.New("it is UTF-16 or UTF-32, and MCP needs UTF-8")
	case starts(text, "<"):
		return errors.New("it is HTML or XML, such as the page of a proxy or a sign-in, and not JSON")
	case starts(text, "event:", "data:", "id:"):
		return errors.New("it is an event stream, but its Content-Type is not text/event-stream")
	case starts(at, "NaN", "Infinity", "-Infinity"):
		return fmt.Errorf("NaN or Infinity at byte %d, which JSON does not have", bad.Offset)
	}
	return bad
}

// checkEncoding refuses a compressed response. The gzip that the gateway asks for has been undone by now.
func (s *Server) checkEncoding(res *http.Response) error {
	encoding := strings.ToLower(res.Header.Get("Content-Encoding"))
	if !slices.Contains([]string{"br", "deflate", "gzip", "zstd"}, encoding) {
		return nil
	}
	const format = "it is compressed with %s, which the gateway cannot read; remove any Accept-Encoding from its `headers`"
	return s.unreadable(fmt.Errorf(format, encoding), max(int(res.ContentLength), 0))
}
