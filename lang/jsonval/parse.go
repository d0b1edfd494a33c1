package jsonval

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits bounds a parse. A zero field means its default.
type Limits struct {
	Depth int // nested arrays and objects; DefaultDepth
	Nodes int // values; DefaultNodes
	// LoneSurrogates reads an unpaired \ud83d as U+FFFD instead of refusing
	// it. JavaScript servers write one when they cut a text inside an emoji.
	LoneSurrogates bool
}

// The limits unless set.
const (
	DefaultDepth = 64
	DefaultNodes = 1_000_000
)

// ErrLimit is wrapped by the error for JSON that is too deep or has too many values.
var ErrLimit = errors.New("JSON is over a limit")

// SyntaxError says why JSON was refused. It never quotes the input, which may be secret.
type SyntaxError struct {
	Offset int // in bytes
	Cause  string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Cause, e.Offset) }

// Parse reads exactly one JSON value. It refuses trailing data, bad UTF-8 and
// duplicate keys. The result does not refer to data.
func Parse(data []byte, limits Limits) (*Value, error) {
	if limits.LoneSurrogates && !utf8.Valid(data) {
		return nil, &SyntaxError{Cause: "text that is not UTF-8"}
	}
	p := parsers.Get().(*parser)
	defer p.release()
	p.src, p.nodes = string(data), 0
	p.limits = Limits{Depth: cmp.Or(limits.Depth, DefaultDepth), Nodes: cmp.Or(limits.Nodes, DefaultNodes)}
	p.in = *bytes.NewBuffer(data) // the decoder reads a bytes.Buffer in place
	p.dec.Reset(&p.in, jsontext.AllowInvalidUTF8(limits.LoneSurrogates))

	v, err := p.value(0)
	if err != nil {
		return nil, describe(err, data)
	}
	if rest := strings.TrimLeft(p.src[p.dec.InputOffset():], " \t\r\n"); rest != "" {
		return nil, &SyntaxError{len(data) - len(rest), "data after the JSON value"}
	}
	return v, nil
}

// MustParse is [Parse] for JSON written in the program.
func MustParse(text string) *Value {
	v, err := Parse([]byte(text), Limits{})
	if err != nil {
		panic(fmt.Sprintf("jsonval: %v in %s", err, text))
	}
	return v
}

// UnmarshalJSON lets a *Value be a field of a decoded struct.
func (v *Value) UnmarshalJSON(data []byte) error {
	parsed, err := Parse(data, Limits{})
	if err == nil {
		*v = *parsed
	}
	return err
}

type parser struct {
	dec     jsontext.Decoder
	in      bytes.Buffer
	src     string
	limits  Limits
	nodes   int
	values  []Value  // allocated together, handed out one by one
	pending []Member // children of the containers still open
	scratch []byte
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) release() {
	const keep = 1 << 20
	if cap(p.scratch) > keep || cap(p.pending) > keep/32 {
		return
	}
	clear(p.pending)
	p.src, p.in, p.values, p.pending = "", bytes.Buffer{}, nil, p.pending[:0]
	p.dec.Reset(&p.in)
	parsers.Put(p)
}

func (p *parser) value(depth int) (*Value, error) {
	if p.nodes++; p.nodes > p.limits.Nodes {
		return nil, fmt.Errorf("%w: more than %d values", ErrLimit, p.limits.Nodes)
	}
	if len(p.values) == 0 {
		p.values = make([]Value, min(8+p.nodes/2, 256))
	}
	v := &p.values[0]
	p.values = p.values[1:]

	var err error
	switch kind := p.dec.PeekKind(); kind {
	case '{':
		v.kind = Object
		err = p.container(v, '}', depth+1)
	case '[':
		v.kind = Array
		err = p.container(v, ']', depth+1)
	default:
		v.kind = scalarKinds[kind]
		v.raw, v.text, err = p.scalar()
	}
	return v, err
}

var scalarKinds = [256]Kind{'n': Null, 't': Bool, 'f': Bool, '0': Number, '"': String}

func (p *parser) scalar() (raw, text string, err error) {
	token, err := p.dec.ReadValue()
	if err != nil {
		return "", "", err
	}
	end := int(p.dec.InputOffset())
	raw = p.src[end-len(token) : end]
	switch {
	case raw[0] != '"':
		return raw, raw, nil
	case strings.IndexByte(raw, '\\') < 0:
		return raw, raw[1 : len(raw)-1], nil
	}
	// The decoder has checked the string: what is left to report is an allowed lone surrogate.
	p.scratch, _ = jsontext.AppendUnquote(p.scratch[:0], token)
	return raw, string(p.scratch), nil
}

func (p *parser) container(v *Value, closer jsontext.Kind, depth int) error {
	if depth > p.limits.Depth {
		return fmt.Errorf("%w: nested more than %d deep", ErrLimit, p.limits.Depth)
	}
	if _, err := p.dec.ReadToken(); err != nil {
		return err
	}
	start, first := p.dec.InputOffset()-1, len(p.pending)
	for p.dec.PeekKind() != closer {
		var m Member
		var err error
		if v.kind == Object {
			if _, m.Key, err = p.scalar(); err != nil {
				return err
			}
		}
		if m.Value, err = p.value(depth); err != nil {
			return err
		}
		p.pending = append(p.pending, m)
	}
	if _, err := p.dec.ReadToken(); err != nil {
		return err
	}
	v.raw = p.src[start:p.dec.InputOffset()]
	v.members = append(v.members, p.pending[first:]...)
	clear(p.pending[first:])
	p.pending = p.pending[:first]
	return nil
}

// describe replaces the decoder's error, which quotes keys and characters.
func describe(err error, data []byte) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, ErrLimit):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &SyntaxError{len(data), "JSON that ends too early"}
	case !errors.As(err, &syntax):
		return &SyntaxError{Cause: "invalid JSON"}
	case errors.Is(err, jsontext.ErrDuplicateName):
		return &SyntaxError{int(syntax.ByteOffset), "a duplicate key"}
	case !utf8.Valid(data):
		return &SyntaxError{int(syntax.ByteOffset), "text that is not UTF-8"}
	}
	return &SyntaxError{int(syntax.ByteOffset), "invalid JSON"}
}
