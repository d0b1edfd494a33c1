package jsonval

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Append appends the value as JSON. Parts that were parsed and not edited keep their bytes, including white space. An
// absent value is written as null.
func (v *Value) Append(dst []byte) []byte {
	switch {
	case v == nil:
		return append(dst, "null"...)
	case v.raw != "":
		return append(dst, v.raw...)
	}
	return v.encode(dst, v.members, (*Value).Append)
}

// Bytes returns the value as JSON, as [Value.Append] writes it.
func (v *Value) Bytes() []byte { return v.Append(nil) }

// String returns the value as JSON. It does not copy a value that was parsed and not edited.
func (v *Value) String() string {
	if v != nil && v.raw != "" {
		return v.raw
	}
	return string(v.Bytes())
}

// MarshalJSON lets a *Value be a field of an encoded struct.
func (v *Value) MarshalJSON() ([]byte, error) { return v.Bytes(), nil }

// Canonical returns the one encoding that all equal values share: keys in byte order, no white space, the fewest
// escapes, and numbers as in [Decimal.String]. Stored digests depend on it, so it must never change.
func (v *Value) Canonical() []byte { return v.appendCanonical(nil) }

// Equal reports whether two values are the same JSON, ignoring key order, white space, escapes and the spelling of
// numbers.
func (v *Value) Equal(other *Value) bool {
	return v == other || v.Kind() == other.Kind() && slices.Equal(v.Canonical(), other.Canonical())
}

func (v *Value) appendCanonical(dst []byte) []byte {
	if v == nil {
		return append(dst, "null"...)
	}
	if v.kind == Number {
		if d, ok := ParseDecimal(v.text); ok {
			return append(dst, d.String()...)
		}
	}
	members := v.members
	if v.kind == Object && !slices.IsSortedFunc(members, byKey) {
		members = slices.SortedFunc(slices.Values(members), byKey)
	}
	return v.encode(dst, members, (*Value).appendCanonical)
}

func byKey(a, b Member) int { return strings.Compare(a.Key, b.Key) }

func (v *Value) encode(dst []byte, members []Member, child func(*Value, []byte) []byte) []byte {
	brackets := "[]"
	switch v.kind {
	case String:
		return quote(dst, v.text)
	case Object:
		brackets = "{}"
	case Array:
	default:
		return append(dst, v.text...)
	}
	dst = append(dst, brackets[0])
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == Object {
			dst = append(quote(dst, m.Key), ':')
		}
		dst = child(m.Value, dst)
	}
	return append(dst, brackets[1])
}

func quote(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // bad UTF-8 becomes U+FFFD
	return dst
}
