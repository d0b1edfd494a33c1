package jsonval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Limits bounds a parse. A zero field means its default.
type Limits struct {
	Depth int // nested arrays and objects; DefaultDepth
	Nodes int // values; DefaultNodes
	// LoneSurrogates reads an unpaired \ud83d as U+FFFD instead of refusing
	// it. JavaScript servers write one when they cut a text inside an emoji.
	LoneSurrogates bool
	// Lenient also takes what Python's parser does: NaN, Infinity and duplicate keys, of which all are kept.
	// Such a tree is for looking into, and must not be passed on.
	Lenient bool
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
	if !utf8.Valid(data) {
		return nil, &SyntaxError{validPrefix(data), "text that is not UTF-8"}
	}
	p := parsers.Get().(*parser)
	defer p.release()
	limits.Depth, limits.Nodes = cmp.Or(limits.Depth, DefaultDepth), cmp.Or(limits.Nodes, DefaultNodes)
	p.data, p.src, p.at, p.nodes, p.limits = data, string(data), 0, 0, limits
	v, err := p.value(0)
	if p.skipSpace(); err == nil && p.at < len(p.src) {
		return nil, &SyntaxError{p.at, "data after the JSON value"}
	}
	return v, err
}

func validPrefix(data []byte) (n int) {
	for {
		r, size := utf8.DecodeRune(data[n:])
		if r == utf8.RuneError && size <= 1 {
			return n
		}
		n += size
	}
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

// parser checks and decodes in one pass, since every result is read whole.
// FuzzParse holds it to what jsontext accepts and reads.
type parser struct {
	data   []byte
	src    string // a copy of data, which values are cut from
	at     int
	limits Limits
	nodes  int

	// These two are allocated many at a time, and handed out bit by bit.
	values  []Value
	members []Member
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
	p.data, p.src, p.values, p.members, p.pending = nil, "", nil, nil, p.pending[:0]
	parsers.Put(p)
}

func (p *parser) invalid() error {
	if p.at >= len(p.src) {
		return &SyntaxError{len(p.src), "JSON that ends too early"}
	}
	return &SyntaxError{p.at, "invalid JSON"}
}

// skipSpace returns the byte after the white space, or 0 at the end.
func (p *parser) skipSpace() byte {
	for ; p.at < len(p.src); p.at++ {
		if c := p.src[p.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// batch is how many values or members to allocate next: more as the tree grows, and no more than the rest could hold.
func (p *parser) batch() int { return min(8+p.nodes/2, 256, 1+(len(p.src)-p.at)/2) }

func (p *parser) value(depth int) (v *Value, err error) {
	if p.nodes++; p.nodes > p.limits.Nodes {
		return nil, fmt.Errorf("%w: more than %d values", ErrLimit, p.limits.Nodes)
	}
	if len(p.values) == 0 {
		p.values = make([]Value, p.batch())
	}
	v, p.values = &p.values[0], p.values[1:]
	first := p.skipSpace()
	start := p.at
	switch first {
	case '{':
		v.kind, err = Object, p.container(v, '}', depth+1)
	case '[':
		v.kind, err = Array, p.container(v, ']', depth+1)
	case '"':
		v.kind = String
		v.text, err = p.string()
	case 't':
		v.kind, v.text, err = Bool, "true", p.literal("true")
	case 'f':
		v.kind, v.text, err = Bool, "false", p.literal("false")
	case 'n':
		v.kind, v.text, err = Null, "null", p.literal("null")
	default:
		err = p.number()
		v.kind, v.text = Number, p.src[start:p.at]
	}
	if err != nil {
		return nil, err
	}
	v.raw = p.src[start:p.at]
	return v, nil
}

func (p *parser) literal(want string) error {
	for i := range len(want) {
		if !p.take(want[i : i+1]) {
			return p.invalid()
		}
	}
	return nil
}

// take moves past the next byte if it is one of these.
func (p *parser) take(these string) bool {
	if p.at < len(p.src) && strings.IndexByte(these, p.src[p.at]) >= 0 {
		p.at++
		return true
	}
	return false
}

func (p *parser) digits() bool {
	digits, _ := cutDigits(p.src[p.at:])
	p.at += len(digits)
	return digits != ""
}

func (p *parser) number() error {
	if p.take("-"); p.limits.Lenient {
		for _, word := range []string{"NaN", "Infinity"} {
			if strings.HasPrefix(p.src[p.at:], word) {
				return p.literal(word)
			}
		}
	}
	ok := (p.take("0") || p.digits()) && (!p.take(".") || p.digits())
	if ok && p.take("eE") {
		p.take("+-")
		ok = p.digits()
	}
	if !ok {
		return p.invalid()
	}
	return nil
}

func (p *parser) container(v *Value, closer byte, depth int) (err error) {
	if depth > p.limits.Depth {
		return fmt.Errorf("%w: nested more than %d deep", ErrLimit, p.limits.Depth)
	}
	first := len(p.pending)
	var keys map[string]bool
	for p.at++; p.skipSpace() != closer; {
		if len(p.pending) > first && !p.take(",") {
			return p.invalid()
		}
		var m Member
		if closer == '}' {
			if m.Key, err = p.key(p.pending[first:], &keys); err != nil {
				return err
			}
		}
		if m.Value, err = p.value(depth); err != nil {
			return err
		}
		p.pending = append(p.pending, m)
	}
	p.at++
	n := len(p.pending) - first
	if len(p.members) < n {
		p.members = make([]Member, max(n, p.batch()))
	}
	v.members, p.members = p.members[:n:n], p.members[n:]
	copy(v.members, p.pending[first:])
	clear(p.pending[first:])
	p.pending = p.pending[:first]
	return nil
}

// key reads a key and its colon. Seen is made once there are too many earlier members to look through.
func (p *parser) key(earlier []Member, seen *map[string]bool) (string, error) {
	const few = 16
	if p.skipSpace() != '"' {
		return "", p.invalid()
	}
	start := p.at
	key, err := p.string()
	if err != nil {
		return "", err
	}
	duplicate := slices.ContainsFunc(earlier[:min(len(earlier), few)], func(m Member) bool { return m.Key == key })
	if len(earlier) >= few {
		if *seen == nil {
			*seen = map[string]bool{}
		}
		duplicate, (*seen)[key] = duplicate || (*seen)[key], true
	}
	if duplicate && !p.limits.Lenient {
		return "", &SyntaxError{start, "a duplicate key"}
	}
	if p.skipSpace(); !p.take(":") {
		return "", p.invalid()
	}
	return key, nil
}
