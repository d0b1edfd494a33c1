package jsonval

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

func construct(kind Kind, literal string, members []Member) *Value {
	both := &struct {
		value Value
		doc   document
	}{doc: document{text: literal, members: members}}
	both.value = Value{&both.doc, entry{shape: shapeOf(kind, len(members))}}
	return &both.value
}

// NewNull returns null.
func NewNull() *Value { return construct(Null, "null", nil) }

// NewBool returns true or false.
func NewBool(b bool) *Value { return construct(Bool, strconv.FormatBool(b), nil) }

// NewInt returns an integer.
func NewInt(n int64) *Value { return construct(Number, strconv.FormatInt(n, 10), nil) }

// NewString returns a string.
func NewString(s string) *Value { return construct(String, s, nil) }

// NewArray returns an array of the elements that are not absent.
func NewArray(elems ...*Value) *Value {
	members := make([]Member, 0, len(elems))
	for _, e := range elems {
		if e != nil {
			members = append(members, Member{Value: e})
		}
	}
	return construct(Array, "", members)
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
	return construct(Object, "", present)
}

// Field is a member for [NewObject].
func Field(key string, v *Value) Member { return Member{key, v} }

// TextField returns a member whose value is a string.
func TextField(key, text string) Member { return Member{key, NewString(text)} }

// Filter returns an array of the elements for which keep returns true. If that is all of them, it returns v itself.
func (v *Value) Filter(keep func(*Value) bool) *Value {
	kept := slices.DeleteFunc(v.Elems(), func(elem *Value) bool { return !keep(elem) })
	if len(kept) == v.Len() {
		return v
	}
	return NewArray(kept...)
}

// With returns a copy of the object with one member replaced, or added at the end. An absent value removes the member.
// Anything but an object counts as an empty object.
func (v *Value) With(key string, value *Value) *Value {
	members := v.MemberList()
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
	return construct(Object, "", members)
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
			changed = v.childList()
		}
		changed[i] = next
	}
	if changed == nil {
		return v
	}
	return construct(v.Kind(), "", changed)
}

// MapStrings returns the tree with f applied to each string value. f also gets the string's key, or for an array
// element the array's key. If f changes nothing, MapStrings returns v itself.
func (v *Value) MapStrings(f func(key, text string) string) *Value { return v.mapStrings("", f) }

func (v *Value) mapStrings(key string, f func(key, text string) string) *Value {
	if v.Kind() == String {
		if text := f(key, v.Text()); text != v.Text() {
			return NewString(text)
		}
		return v
	}
	return v.MapChildren(func(m Member) Member {
		if v.Kind() == Object {
			key = m.Key
		}
		return Member{m.Key, m.Value.mapStrings(key, f)}
	})
}

// Compact returns a copy of the value as a document of its own, which keeps no other in memory.
func (v *Value) Compact() *Value {
	limits := Limits{Depth: math.MaxInt, Nodes: math.MaxInt, LoneSurrogates: true, Lenient: true}
	var text strings.Builder
	text.Grow(v.Size())
	_, _ = v.WriteTo(&text) // A builder never fails.
	compact, _ := ParseString(text.String(), limits)
	return cmp.Or(compact, v) // It is nil only for a text of over a gigabyte.
}
