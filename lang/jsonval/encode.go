package jsonval

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Append appends the value as JSON. Parts that were parsed and not edited keep their bytes, including white space. An
// absent value is written as null.
func (v *Value) Append(dst []byte) []byte {
	e := encoder{out: dst}
	e.value(v)
	return e.out
}

// Bytes returns the value as JSON, as [Value.Append] writes it.
func (v *Value) Bytes() []byte { return v.Append(nil) }

// String returns the value as JSON. It does not copy a value that was parsed and not edited.
func (v *Value) String() string {
	if v.parsed() {
		return v.raw()
	}
	return string(v.Bytes())
}

// WriteTo writes what [Value.Append] would append, without a copy of a large value.
func (v *Value) WriteTo(w io.Writer) (int64, error) { return v.stream(encoder{w: w}) }

// Size returns the length of the value as JSON.
func (v *Value) Size() int {
	if v.parsed() {
		return len(v.raw())
	}
	n, _ := v.WriteTo(io.Discard)
	return int(n)
}

// MarshalJSON lets a *Value be a field of an encoded struct.
func (v *Value) MarshalJSON() ([]byte, error) { return v.Bytes(), nil }

// Canonical returns the one encoding that all equal values share: keys in byte order, no white space, the fewest
// escapes, and numbers as in [Decimal.String]. Stored digests depend on it, so it must never change.
func (v *Value) Canonical() []byte {
	e := encoder{canonical: true}
	e.value(v)
	return e.out
}

// WriteCanonical writes [Value.Canonical] in pieces, since it can be several times as long as the value's text.
func (v *Value) WriteCanonical(w io.Writer) error {
	_, err := v.stream(encoder{w: w, canonical: true})
	return err
}

// Equal reports whether two values are the same JSON, ignoring key order, white space, escapes and the spelling of
// numbers.
func (v *Value) Equal(other *Value) bool {
	switch {
	case v == other:
		return true
	case v.Kind() != other.Kind() || v.Len() != other.Len():
		return false
	}
	return slices.Equal(v.Canonical(), other.Canonical())
}

// An encoder collects JSON in `out`. If it has a writer, it passes `out` on whenever that is long.
type encoder struct {
	out       []byte
	canonical bool
	w         io.Writer
	written   int64
	err       error
}

// pieceSize is small, because a client that reads slowly keeps a piece in use.
const pieceSize = 2 << 10

var pieces = sync.Pool{New: func() any { return new([2 * pieceSize]byte) }}

func (v *Value) stream(e encoder) (int64, error) {
	buffer := pieces.Get().(*[2 * pieceSize]byte)
	defer pieces.Put(buffer)
	e.out = buffer[:0]
	e.value(v)
	e.flush()
	return e.written, e.err
}

func (e *encoder) write(data []byte) {
	if e.err == nil && len(data) > 0 {
		var n int
		n, e.err = e.w.Write(data)
		e.written += int64(n)
	}
}

func (e *encoder) flush() {
	e.write(e.out)
	e.out = e.out[:0]
}

func (e *encoder) text(json string) {
	if e.w != nil && len(json) > pieceSize {
		e.flush()
		e.write(bytesOf(json))
		return
	}
	e.out = append(e.out, json...)
}

func (e *encoder) quote(s string) {
	e.out, _ = jsontext.AppendQuote(e.out, s) // bad UTF-8 becomes U+FFFD
}

func (e *encoder) value(v *Value) {
	switch kind := v.Kind(); {
	case kind == Absent:
		e.text("null")
	case v.parsed() && (!e.canonical || kind == String && !v.hasEscapes()):
		e.text(v.raw())
	case kind == String:
		e.quote(v.Literal())
	case kind == Array:
		e.children(v, "[]")
	case kind == Object:
		e.children(v, "{}")
	case kind == Number && e.canonical:
		e.text(canonicalNumber(v.Literal()))
	default:
		e.text(v.Literal())
	}
	if e.w != nil && len(e.out) > pieceSize {
		e.flush()
	}
}

func canonicalNumber(literal string) string {
	if d, ok := ParseDecimal(literal); ok {
		return d.String()
	}
	return literal
}

func (e *encoder) children(v *Value, brackets string) {
	child := v.Child
	if e.canonical && v.Kind() == Object {
		sorted := v.childList()
		slices.SortFunc(sorted, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
		child = func(i int) Member { return sorted[i] }
	}
	e.out = append(e.out, brackets[0])
	for i := range v.Len() {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		m := child(i)
		if v.Kind() == Object {
			e.quote(m.Key)
			e.out = append(e.out, ':')
		}
		e.value(m.Value)
	}
	e.out = append(e.out, brackets[1])
}
