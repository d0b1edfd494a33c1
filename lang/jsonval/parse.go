package jsonval

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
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

// maxText keeps offsets and counts within an entry's fields.
const maxText = 1<<30 - 1

// Parse reads exactly one JSON value. It refuses trailing data, bad UTF-8 and, unless the limits are lenient,
// duplicate keys. The result does not refer to data.
func Parse(data []byte, limits Limits) (*Value, error) { return ParseString(string(data), limits) }

// ParseString is [Parse] without a copy of the text.
func ParseString(text string, limits Limits) (*Value, error) {
	if len(text) > maxText {
		return nil, fmt.Errorf("%w: more than %d bytes", ErrLimit, maxText)
	}
	if !utf8.ValidString(text) {
		return nil, &SyntaxError{validPrefixLen(text), "text that is not UTF-8"}
	}
	scratch := scratchEntries.Get().(*[pooledEntries]entry)
	defer scratchEntries.Put(scratch)
	p := newParser(text, limits, scratch[:])
	if err := p.value(0); err != nil {
		return nil, err
	}
	p.skipSpace()
	if p.at < len(p.src) {
		return nil, &SyntaxError{p.at, "data after the JSON value"}
	}
	p.finish(0)
	doc := p.document()
	if !limits.Lenient {
		if key := doc.duplicateKey(); key != nil {
			return nil, &SyntaxError{int(key.start), "a duplicate key"}
		}
	}
	return &doc.index[0], nil
}

func validPrefixLen(text string) (n int) {
	for {
		r, size := utf8.DecodeRuneInString(text[n:])
		if r == utf8.RuneError && size <= 1 {
			return n
		}
		n += size
	}
}

// MustParse is [Parse] for JSON written in the program.
func MustParse(text string) *Value {
	v, err := ParseString(text, Limits{})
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

// parser validates and indexes in one pass. FuzzParse checks that it agrees with jsontext.
type parser struct {
	src     string
	at      int
	limits  Limits
	nodes   int
	escaped uint32 // counts the strings with escapes

	// The children of containers that are still open stand at the front of entries. When a container closes, its children
	// move to the back, which grows towards the front and becomes the index.
	entries        []entry
	open, finished int
}

func newParser(text string, limits Limits, scratch []entry) parser {
	limits.Depth, limits.Nodes = cmp.Or(limits.Depth, DefaultDepth), cmp.Or(limits.Nodes, DefaultNodes)
	return parser{src: text, limits: limits, entries: scratch}
}

const pooledEntries = 4096

var scratchEntries = sync.Pool{New: func() any { return new([pooledEntries]entry) }}

// add appends the entry of what the parser has read since `start`.
func (p *parser) add(start int, first, shape uint32) {
	if p.open+p.finished == len(p.entries) {
		// Each further entry takes two bytes of text, except for those of the containers that are open.
		larger := make([]entry, len(p.entries)+min(len(p.entries), (len(p.src)-p.at)/2+DefaultDepth))
		copy(larger, p.entries[:p.open])
		copy(larger[len(larger)-p.finished:], p.entries[p.open:])
		p.entries = larger
	}
	p.entries[p.open] = entry{uint32(start), uint32(p.at), first, shape}
	p.open++
}

// finish moves the open entries from `first` on to the back. It returns their distance from the end.
func (p *parser) finish(first int) uint32 {
	p.finished += p.open - first
	copy(p.entries[len(p.entries)-p.finished:], p.entries[first:p.open])
	p.open = first
	return uint32(p.finished)
}

// document returns the parsed document. Its root is first in the index.
func (p *parser) document() *document {
	doc := &document{text: p.src, index: make([]Value, p.finished), decoded: make([]atomic.Pointer[string], p.escaped)}
	for i, e := range p.entries[len(p.entries)-p.finished:] {
		v := &doc.index[i]
		*v = Value{doc, e}
		if v.Kind() == Array || v.Kind() == Object {
			v.first = uint32(p.finished) - v.first
		}
	}
	return doc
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

func (p *parser) value(depth int) (err error) {
	p.nodes++
	if p.nodes > p.limits.Nodes {
		return fmt.Errorf("%w: more than %d values", ErrLimit, p.limits.Nodes)
	}
	first := p.skipSpace()
	start, kind := p.at, Bool
	switch first {
	case '{':
		return p.container(Object, '}', depth+1)
	case '[':
		return p.container(Array, ']', depth+1)
	case '"':
		return p.string()
	case 't':
		err = p.literal("true")
	case 'f':
		err = p.literal("false")
	case 'n':
		kind, err = Null, p.literal("null")
	default:
		kind, err = Number, p.number()
	}
	p.add(start, 0, shapeOf(kind, 0))
	return err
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

// peek reports whether the next byte is one of chars, which has one byte or two.
func (p *parser) peek(chars string) bool {
	return p.at < len(p.src) && (p.src[p.at] == chars[0] || p.src[p.at] == chars[len(chars)-1])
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

func (p *parser) container(kind Kind, closer byte, depth int) error {
	if depth > p.limits.Depth {
		return fmt.Errorf("%w: nested more than %d deep", ErrLimit, p.limits.Depth)
	}
	start, first, count := p.at, p.open, 0
	for p.at++; p.skipSpace() != closer; count++ {
		if count > 0 {
			if !p.accept(",") {
				return p.syntaxError()
			}
		}
		if kind == Object {
			if err := p.key(); err != nil {
				return err
			}
		}
		if err := p.value(depth); err != nil {
			return err
		}
	}
	p.at++
	p.add(start, p.finish(first), shapeOf(kind, count))
	return nil
}

// key reads an object's key and its colon.
func (p *parser) key() error {
	if p.skipSpace() != '"' {
		return p.syntaxError()
	}
	if err := p.string(); err != nil {
		return err
	}
	if p.skipSpace() != ':' {
		return p.syntaxError()
	}
	p.at++
	return nil
}
