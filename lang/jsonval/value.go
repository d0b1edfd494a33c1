// Package jsonval keeps JSON as immutable trees that remember their source bytes, so that the gateway forwards exactly
// the bytes that it checked.
//
// Start with [Parse] and [Value]. A nil *Value is an absent value, and every method accepts it, so lookups chain:
// msg.Get("params").Get("name").Text().
package jsonval

import (
	"slices"
	"strconv"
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

// Value is one JSON value. It never changes, so goroutines may share it.
type Value struct {
	kind    Kind
	text    string
	raw     string // the source text; empty if the value was constructed or edited
	members []Member
}

// Member is an object's member or, with no key, an array's element.
type Member struct {
	Key   string
	Value *Value
}

// NewNull returns null.
func NewNull() *Value { return &Value{kind: Null, text: "null"} }

// NewBool returns true or false.
func NewBool(b bool) *Value { return &Value{kind: Bool, text: strconv.FormatBool(b)} }

// NewInt returns an integer.
func NewInt(n int64) *Value { return &Value{kind: Number, text: strconv.FormatInt(n, 10)} }

// NewString returns a string.
func NewString(s string) *Value { return &Value{kind: String, text: s} }

// NewArray returns an array of the elements that are not absent.
func NewArray(elems ...*Value) *Value {
	members := make([]Member, 0, len(elems))
	for _, e := range elems {
		if e != nil {
			members = append(members, Member{Value: e})
		}
	}
	return &Value{kind: Array, members: members}
}

// NewStrings returns an array of strings.
func NewStrings[S ~string](list []S) *Value {
	elems := make([]*Value, len(list))
	for i, s := range list {
		elems[i] = NewString(string(s))
	}
	return NewArray(elems...)
}

// NewObject returns an object of the members that are not absent. Their keys must differ.
func NewObject(members ...Member) *Value {
	present := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Value == nil })
	return &Value{kind: Object, members: present}
}

// Field is a member for [NewObject].
func Field(key string, v *Value) Member { return Member{key, v} }

// TextField returns a member whose value is a string.
func TextField(key, text string) Member { return Member{key, NewString(text)} }

// Kind returns the value's type.
func (v *Value) Kind() Kind {
	if v == nil {
		return Absent
	}
	return v.kind
}

// Text returns a string's content, and "" for every other kind.
func (v *Value) Text() string {
	if v.Kind() != String {
		return ""
	}
	return v.text
}

// Literal returns a string's content, or a number, boolean or null as written.
func (v *Value) Literal() string {
	if v == nil {
		return ""
	}
	return v.text
}

// True reports whether v is the boolean true.
func (v *Value) True() bool { return v.Kind() == Bool && v.text == "true" }

// Int returns v as an int64. It reports false unless v is a number that is written as an integer and is in range.
func (v *Value) Int() (int64, bool) {
	if v.Kind() != Number {
		return 0, false
	}
	n, err := strconv.ParseInt(v.text, 10, 64)
	return n, err == nil
}

// Children returns an object's members or an array's elements, in order. Callers must not change them.
func (v *Value) Children() []Member {
	if v == nil {
		return nil
	}
	return v.members
}

// Members returns an object's members, and nothing for another kind.
func (v *Value) Members() []Member {
	if v.Kind() != Object {
		return nil
	}
	return v.members
}

// Elems returns an array's elements in a new slice, and nothing for another kind.
func (v *Value) Elems() []*Value {
	if v.Kind() != Array {
		return nil
	}
	elems := make([]*Value, len(v.members))
	for i, m := range v.members {
		elems[i] = m.Value
	}
	return elems
}

// Len counts an object's members or an array's elements.
func (v *Value) Len() int { return len(v.Children()) }

// Get returns the member with exactly this key.
func (v *Value) Get(key string) *Value {
	for _, m := range v.Members() {
		if m.Key == key {
			return m.Value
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

// Filter returns an array of the elements for which keep returns true. If that is all of them, it returns v itself.
func (v *Value) Filter(keep func(*Value) bool) *Value {
	kept := slices.DeleteFunc(v.Elems(), func(elem *Value) bool { return !keep(elem) })
	if len(kept) == v.Len() {
		return v
	}
	return NewArray(kept...)
}

// At returns an array's element.
func (v *Value) At(i int) *Value {
	if v.Kind() != Array || i < 0 || i >= len(v.members) {
		return nil
	}
	return v.members[i].Value
}

// With returns a copy of the object with one member replaced, or added at the end. An absent value removes the member.
// Anything but an object counts as an empty object.
func (v *Value) With(key string, value *Value) *Value {
	members := slices.Clone(v.Members())
	i := slices.IndexFunc(members, func(m Member) bool { return m.Key == key })
	switch {
	case i >= 0 && value == nil:
		members = slices.Delete(members, i, i+1)
	case i >= 0:
		members[i].Value = value
	case value != nil:
		members = append(members, Member{key, value})
	case v.Kind() == Object:
		return v
	}
	return &Value{kind: Object, members: members}
}

// WithPath is like [Value.With] for a member of nested objects. It creates any missing objects along the path.
func (v *Value) WithPath(value *Value, keys ...string) *Value {
	if len(keys) == 0 {
		return value
	}
	return v.With(keys[0], v.Get(keys[0]).WithPath(value, keys[1:]...))
}

// MapChildren returns the object or array with f applied to each child. If f changes nothing, it returns v itself.
func (v *Value) MapChildren(f func(Member) Member) *Value {
	var changed []Member
	for i, m := range v.Children() {
		next := f(m)
		if next == m {
			continue
		}
		if changed == nil {
			changed = slices.Clone(v.members)
		}
		changed[i] = next
	}
	if changed == nil {
		return v
	}
	return &Value{kind: v.kind, members: changed}
}

// MapStrings returns the tree with f applied to each string value. f also gets the string's key, or for an array
// element the array's key. If f changes nothing, MapStrings returns v itself.
func (v *Value) MapStrings(f func(key, text string) string) *Value { return v.mapStrings("", f) }

func (v *Value) mapStrings(key string, f func(key, text string) string) *Value {
	if v.Kind() == String {
		if text := f(key, v.text); text != v.text {
			return NewString(text)
		}
		return v
	}
	return v.MapChildren(func(m Member) Member {
		if v.kind == Object {
			key = m.Key
		}
		return Member{m.Key, m.Value.mapStrings(key, f)}
	})
}
