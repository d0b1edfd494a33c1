package wire

import (
	"bytes"
	"io"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Envelope is the little that can be read from a message that does not parse. It is enough to respond with an error,
// or to fail the request that waits for the message. Never use it to decide that a message may be forwarded.
type Envelope struct {
	ID        *jsonval.Value // nil if the message has no valid ID, or more than one
	HasMethod bool
}

// ScanEnvelope reads the envelope of a message, or of the start of one.
func ScanEnvelope(data []byte) Envelope {
	var s envelopeScanner
	s.feed(data)
	return s.envelope()
}

// ScanDamaged is [ScanEnvelope] for text that may be no message at all, such as a line of a log. It reports whether the
// text was meant as a message, in UTF-16 or UTF-32 too.
func ScanDamaged(data []byte) (_ Envelope, isMessage bool) {
	if bytes.IndexByte(data, 0) >= 0 {
		data = bytes.TrimLeft(bytes.ReplaceAll(data, []byte{0}, nil), "\xfe\xff")
	}
	data = TrimByteOrderMark(data)
	return ScanEnvelope(data), bytes.HasPrefix(data, []byte("{")) && bytes.Contains(data, []byte(`"jsonrpc"`))
}

// TrimByteOrderMark removes what .NET and PowerShell write before UTF-8. JSON lets a reader ignore it.
func TrimByteOrderMark(data []byte) []byte { return bytes.TrimPrefix(data, byteOrderMark) }

// ReadEnvelope is [ScanEnvelope] for a message that will be refused, of which `start` has been read. It reads only a little
// more, to keep refusals cheap. Clients put the ID first, or last in a small body.
func ReadEnvelope(start []byte, rest io.Reader) Envelope {
	var s envelopeScanner
	s.feed(start)
	_, _ = io.CopyBuffer(&s, io.LimitReader(rest, 64<<10), make([]byte, 1<<10))
	return s.envelope()
}

func (s *envelopeScanner) Write(data []byte) (int, error) {
	s.feed(data)
	return len(data), nil
}

// An envelopeScanner reads the members of the outermost object in constant memory, by tracking strings and brackets.
type envelopeScanner struct {
	depth             int
	inString, escaped bool
	ended             bool
	member            []byte // the start of the member being read
	ids               int
	found             Envelope
}

const maxScannedMember = maxIDLength + 64

func (s *envelopeScanner) feed(data []byte) {
	for _, c := range data {
		switch {
		case s.ended:
			return
		case s.depth == 0:
			if c == '{' {
				s.depth = 1
			} else {
				s.ended = c != ' ' && c != '\t' && c != '\r' && c != '\n'
			}
			continue
		case s.inString:
			s.inString = s.escaped || c != '"'
			s.escaped = !s.escaped && c == '\\'
		case c == '"':
			s.inString = true
		case s.depth == 1 && (c == ',' || c == '}'):
			s.endMember()
			s.ended = c == '}'
			continue
		case c == '{' || c == '[':
			s.depth++
		case s.depth > 1 && (c == '}' || c == ']'):
			s.depth--
		}
		if len(s.member) < maxScannedMember {
			s.member = append(s.member, c)
		}
	}
}

func (s *envelopeScanner) endMember() {
	key, value, _ := bytes.Cut(s.member, []byte(":"))
	switch string(bytes.TrimSpace(key)) {
	case `"method"`:
		s.found.HasMethod = true
	case `"id"`:
		s.ids++
		if id, err := jsonval.Parse(value, jsonval.Limits{}); err == nil && validID(id) {
			s.found.ID = id
		}
	}
	s.member = s.member[:0]
}

func (s *envelopeScanner) envelope() Envelope {
	if s.ids != 1 {
		s.found.ID = nil
	}
	return s.found
}
