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
	Depth int // of nested arrays and objects
	Nodes int // the number of values
	// LoneSurrogates reads an unpaired \ud83d as U+FFFD instead of refusing it. JavaScript servers write such an escape
	// when they truncate a string in the middle of an emoji.
	LoneSurrogates bool
	// Lenient also accepts NaN, Infinity and duplicate keys, as Python's parser does. It keeps every duplicate. Use such
	// a tree only for inspection, and never forward it.
	Lenient bool
}

// The default limits.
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

// Parse reads exactly one JSON value. It refuses trailing data, bad UTF-8 and, unless the limits are lenient,
// duplicate keys. The result does not refer to data.
func Parse(data []byte, limits Limits) (*Value, error) {
	if !utf8.Valid(data) {
		return nil, &SyntaxError{validPrefixLen(data), "text that is not UTF-8"}
	}
	p := parsers.Get().(*parser)
	defer p.release()
	limits.Depth, limits.Nodes = cmp.Or(limits.Depth, DefaultDepth), cmp.Or(limits.Nodes, DefaultNodes)
	p.data, p.src, p.at, p.nodes, p.limits = data, string(data), 0, 0, limits
	v, err := p.value(0)
	p.skipSpace()
	if err == nil && p.at < len(p.src) {
		return nil, &SyntaxError{p.at, "data after the JSON value"}
	}
	return v, err
}

func validPrefixLen(data []byte) (n int) {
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

// parser validates and decodes in one pass, for speed: the gateway parses every tool result in full. FuzzParse checks
// that it agrees with jsontext.
type parser struct {
	data   []byte
	src    string // a copy of data; values are substrings of it
	at     int
	limits Limits
	nodes  int

	// These slices hold the unused part of the latest batch. Values and members are allocated in batches, for speed.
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

func (p *parser) syntaxError() error {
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

// batchSize returns how many values or members to allocate next. It grows with the tree, up to the most that the
// remaining input could contain.
func (p *parser) batchSize() int { return min(8+p.nodes/2, 256, 1+(len(p.src)-p.at)/2) }

func (p *parser) value(depth int) (v *Value, err error) {
	p.nodes++
	if p.nodes > p.limits.Nodes {
		return nil, fmt.Errorf("%w: more than %d values", ErrLimit, p.limits.Nodes)
	}
	if len(p.values) == 0 {
		p.values = make([]Value, p.batchSize())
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
		if p.at == len(p.src) || p.src[p.at] != want[i] {
			return p.syntaxError()
		}
		p.at++
	}
	return nil
}

// accept consumes the next byte if it is one of chars.
func (p *parser) accept(chars string) bool {
	if p.peek(chars) {
		p.at++
		return true
	}
	return false
}

// peek reports whether the next byte is one of chars.
func (p *parser) peek(chars string) bool {
	return p.at < len(p.src) && strings.IndexByte(chars, p.src[p.at]) >= 0
}

func (p *parser) digits() bool {
	digits, _ := cutDigits(p.src[p.at:])
	p.at += len(digits)
	return digits != ""
}

func (p *parser) number() error {
	p.accept("-")
	if p.limits.Lenient {
		for _, word := range []string{"NaN", "Infinity"} {
			if strings.HasPrefix(p.src[p.at:], word) {
				return p.literal(word)
			}
		}
	}
	ok := p.accept("0")
	if !ok {
		ok = p.digits()
	}
	if ok && p.peek(".") {
		p.at++
		ok = p.digits()
	}
	if ok && p.peek("eE") {
		p.at++
		p.accept("+-")
		ok = p.digits()
	}
	if !ok {
		return p.syntaxError()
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
		if len(p.pending) > first {
			if !p.accept(",") {
				return p.syntaxError()
			}
		}
		var m Member
		if closer == '}' {
			m.Key, err = p.key(p.pending[first:], &keys)
			if err != nil {
				return err
			}
		}
		m.Value, err = p.value(depth)
		if err != nil {
			return err
		}
		p.pending = append(p.pending, m)
	}
	p.at++
	n := len(p.pending) - first
	if len(p.members) < n {
		p.members = make([]Member, max(n, p.batchSize()))
	}
	v.members, p.members = p.members[:n:n], p.members[n:]
	copy(v.members, p.pending[first:])
	clear(p.pending[first:])
	p.pending = p.pending[:first]
	return nil
}

// key reads an object key and its colon, and refuses a duplicate. The first few keys of an object are searched
// linearly, and later ones are kept in the map *seen.
func (p *parser) key(earlier []Member, seen *map[string]bool) (string, error) {
	const maxLinearSearch = 16
	if p.skipSpace() != '"' {
		return "", p.syntaxError()
	}
	start := p.at
	key, err := p.string()
	if err != nil {
		return "", err
	}
	searched := earlier[:min(len(earlier), maxLinearSearch)]
	duplicate := slices.ContainsFunc(searched, func(m Member) bool { return m.Key == key })
	if len(earlier) >= maxLinearSearch {
		if *seen == nil {
			*seen = map[string]bool{}
		}
		duplicate = duplicate || (*seen)[key]
		(*seen)[key] = true
	}
	if duplicate && !p.limits.Lenient {
		return "", &SyntaxError{start, "a duplicate key"}
	}
	p.skipSpace()
	if !p.accept(":") {
		return "", p.syntaxError()
	}
	return key, nil
}
