// Package jsonval keeps JSON as its bytes with a compact index, so that the gateway forwards exactly the bytes that it
// checked, and decodes only the strings that something reads.
//
// Start with [Parse] and [Value]. A nil *Value is an absent value, and every method accepts it, so lookups chain:
// msg.Get("params").Get("name").Text().
package jsonval

import (
	"iter"
	"strconv"
	"sync/atomic"
	"unsafe"
)

// Kind is the JSON type of a value.
type Kind uint8

// The JSON types. Absent is the kind of a nil *Value.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"nothing", "null", "boolean", "number", "string", "array", "object"}[k]
}

// Value is one JSON value. It never changes, so goroutines may share it. Each lookup of the same value gives the same
// pointer. A parsed value keeps its whole document in memory.
type Value struct {
	doc *document
	entry
}

// An entry locates a value or a key in its document. A constructed value has only a shape, and an end of 0.
type entry struct {
	start, end uint32 // in the document's text
	// For a container, first is the position of its children in the index. For a string with escapes, it is the position
	// in document.decoded.
	first uint32
	// The low bits of shape are the kind. The others count a container's children, or are 1 for a string with escapes.
	shape uint32
}

const kindBits = 3

func shapeOf(kind Kind, count int) uint32 { return uint32(count)<<kindBits | uint32(kind) }

func (e entry) count() int { return int(e.shape >> kindBits) }

// A document is parsed JSON, or the content of one constructed value.
type document struct {
	text string // the JSON, or a constructed scalar's literal
	// The index has the children of each container side by side. An object's member is its key and then its value.
	index   []Value
	decoded []atomic.Pointer[string] // the strings with escapes, once they have been read
	members []Member                 // a constructed container's children
}

func (v *Value) parsed() bool { return v != nil && v.end > 0 }

func (v *Value) raw() string { return v.doc.text[v.start:v.end] }

// Footprint returns the most bytes that the document of a parsed value takes besides its text: the index, and the strings
// with escapes if all of them are read.
func (v *Value) Footprint() int {
	if !v.parsed() {
		return 0
	}
	const rounding = 8 // of a short allocation
	const perString = int(unsafe.Sizeof("")+unsafe.Sizeof(v)) + rounding
	size := len(v.doc.index) * int(unsafe.Sizeof(*v))
	for i := range v.doc.index {
		if s := &v.doc.index[i]; s.hasEscapes() {
			size += perString + len(s.raw())
		}
	}
	return size
}

// DocumentSize returns the length of the text that a parsed value keeps in memory, or else [Value.Size].
func (v *Value) DocumentSize() int {
	if v.parsed() {
		return len(v.doc.text)
	}
	return v.Size()
}

// Member is an object's member or, with no key, an array's element.
type Member struct {
	Key   string
	Value *Value
}

// Kind returns the value's type.
func (v *Value) Kind() Kind {
	if v == nil {
		return Absent
	}
	return Kind(v.shape & (1<<kindBits - 1))
}

// Text returns a string's content, and "" for every other kind.
func (v *Value) Text() string {
	if v.Kind() != String {
		return ""
	}
	return v.Literal()
}

// Literal returns a string's content, or a number, boolean or null as written.
func (v *Value) Literal() string {
	switch kind := v.Kind(); {
	case kind == Absent, kind == Array, kind == Object:
		return ""
	case !v.parsed():
		return v.doc.text
	case kind != String:
		return v.raw()
	case v.hasEscapes():
		return v.decoded()
	}
	return v.doc.text[v.start+1 : v.end-1]
}

// True reports whether v is the boolean true.
func (v *Value) True() bool { return v.Kind() == Bool && v.Literal() == "true" }

// Int returns v as an int64. It reports false unless v is a number that is written as an integer and is in range.
func (v *Value) Int() (int64, bool) {
	if v.Kind() != Number {
		return 0, false
	}
	n, err := strconv.ParseInt(v.Literal(), 10, 64)
	return n, err == nil
}

// Len counts an object's members or an array's elements.
func (v *Value) Len() int {
	if v.Kind() != Array && v.Kind() != Object {
		return 0
	}
	return v.count()
}

// Child returns an object's member or an array's element by its position, which must be below [Value.Len].
func (v *Value) Child(i int) Member {
	switch {
	case !v.parsed():
		return v.doc.members[i]
	case v.Kind() == Array:
		return Member{Value: &v.doc.index[v.first:][:v.count()][i]}
	}
	pair := v.doc.index[v.first:][:2*v.count()][2*i:]
	return Member{pair[0].Literal(), &pair[1]}
}

// Children iterates over an object's members or an array's elements, in order.
func (v *Value) Children() iter.Seq2[int, Member] {
	return func(yield func(int, Member) bool) {
		for i := range v.Len() {
			if !yield(i, v.Child(i)) {
				return
			}
		}
	}
}

// Members iterates over an object's members, and over nothing for another kind.
func (v *Value) Members() iter.Seq2[int, Member] { return v.ifObject().Children() }

func (v *Value) ifObject() *Value {
	if v.Kind() != Object {
		return nil
	}
	return v
}

// MemberList returns an object's members in a new slice, and nothing for another kind.
func (v *Value) MemberList() []Member { return v.ifObject().childList() }

// childList leaves room for one more member.
func (v *Value) childList() []Member {
	list := make([]Member, v.Len(), v.Len()+1)
	for i, m := range v.Children() {
		list[i] = m
	}
	return list
}

// HasChild reports whether f returns true for one of an object's members or an array's elements.
func (v *Value) HasChild(f func(Member) bool) bool {
	for _, m := range v.Children() {
		if f(m) {
			return true
		}
	}
	return false
}

// HasMember is [Value.HasChild] for an object only.
func (v *Value) HasMember(f func(Member) bool) bool { return v.ifObject().HasChild(f) }

// Elems returns an array's elements in a new slice, and nothing for another kind.
func (v *Value) Elems() []*Value {
	if v.Kind() != Array {
		return nil
	}
	elems := make([]*Value, v.Len())
	for i, m := range v.Children() {
		elems[i] = m.Value
	}
	return elems
}

// Get returns the member with exactly this key.
func (v *Value) Get(key string) *Value {
	if v.Kind() != Object {
		return nil
	}
	if !v.parsed() {
		for _, m := range v.doc.members {
			if m.Key == key {
				return m.Value
			}
		}
		return nil
	}
	for pairs := v.doc.index[v.first:][:2*v.count()]; len(pairs) > 1; pairs = pairs[2:] {
		k := &pairs[0]
		if k.hasEscapes() && k.decoded() == key || !k.hasEscapes() && v.doc.text[k.start+1:k.end-1] == key {
			return &pairs[1]
		}
	}
	return nil
}

// GetPath is [Value.Get] for a member of nested objects.
func (v *Value) GetPath(keys ...string) *Value {
	for _, key := range keys {
		v = v.Get(key)
	}
	return v
}

// NonNull returns v, or an absent value if v is null.
func (v *Value) NonNull() *Value {
	if v.Kind() == Null {
		return nil
	}
	return v
}

// At returns an array's element.
func (v *Value) At(i int) *Value {
	if v.Kind() != Array || i < 0 || i >= v.Len() {
		return nil
	}
	return v.Child(i).Value
}
