package wire

import (
	"bytes"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A Sketch is what can be told of a message that cannot be parsed: enough to answer it with an
// error, or to fail the request that waits for it. Nothing is ever let through on a sketch.
type Sketch struct {
	ID        *jsonval.Value // absent if there is none, or more than one
	HasMethod bool
}

// SketchOf sketches a message, or the start of one.
func SketchOf(data []byte) Sketch {
	var s sketcher
	s.feed(data)
	return s.sketch()
}

// A sketcher follows strings and brackets in constant memory, and looks at the members of the
// outermost object.
type sketcher struct {
	depth             int
	inString, escaped bool
	ended             bool
	member            []byte // the start of the member being read
	ids               int
	found             Sketch
}

const maxSketchedMember = maxIDLength + 64

func (s *sketcher) feed(data []byte) {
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
		if len(s.member) < maxSketchedMember {
			s.member = append(s.member, c)
		}
	}
}

func (s *sketcher) endMember() {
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

func (s *sketcher) sketch() Sketch {
	if s.ids != 1 {
		s.found.ID = nil
	}
	return s.found
}
