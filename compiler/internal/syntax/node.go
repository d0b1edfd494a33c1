// Package syntax defines the tree that YAML and CUE sources are parsed into, with a place for every key and value, and
// the errors that point into it. Start with [Node].
package syntax

import (
	"iter"
	"strconv"

	"github.com/mcpfw/mcpfw/lang"
)

// Limits on the tree of one document, after aliases and comprehensions are expanded.
const (
	MaxDepth = 64
	MaxNodes = 1_000_000
	MaxText  = 32 << 20
)

// Kind says what a Node contains.
type Kind uint8

// The first six kinds are JSON's. The others occur only in sources.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
	// Ambiguous is an unquoted YAML number that parsers disagree about, such as 0123 or 1_000.
	Ambiguous
	// Open is a value that an included directory's CUE leaves for the including directory to set.
	Open
	// Required is like Open, but marks a field that the including directory must declare, as in `team!: _`.
	Required
	// Choice is like Open, but marks a CUE disjunction of mappings, as in {a: 1} | {b: 2}.
	Choice
)

func (k Kind) String() string {
	return [...]string{
		"nothing", "true or false", "a number", "text", "a list", "a mapping", "text", "an open value", "a required field",
		"a choice",
	}[k]
}

// Node is one value. A nil Node is an absent value, and the read-only methods accept it.
type Node struct {
	Kind     Kind
	Unquoted bool   // a YAML scalar without quotes, which may be read as a string
	Text     string // a scalar as written; for a Number, in JSON's syntax
	Items    []*Node
	Fields   []Field // in written order
	Place    lang.Place
}

// Field is one entry of a Map.
type Field struct {
	Key   string
	Place lang.Place // of the key
	Value *Node
}

// Field returns the entry with the given key, or nil.
func (n *Node) Field(key string) *Field {
	if n != nil {
		for i := range n.Fields {
			if n.Fields[i].Key == key {
				return &n.Fields[i]
			}
		}
	}
	return nil
}

// Get returns the value at a key, or nil.
func (n *Node) Get(key string) *Node {
	if f := n.Field(key); f != nil {
		return f.Value
	}
	return nil
}

// Entries yields the fields of a Map.
func (n *Node) Entries() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for i := 0; n != nil && i < len(n.Fields); i++ {
			if !yield(n.Fields[i]) {
				return
			}
		}
	}
}

// List returns the items of a List node. It returns nil for an absent or null value, and treats any other value as a
// list of one.
func (n *Node) List() []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Str returns the text of a scalar, and "" for a nil Node.
func (n *Node) Str() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Strings returns the text of each item that [Node.List] returns.
func (n *Node) Strings() []string {
	var out []string
	for _, item := range n.List() {
		out = append(out, item.Text)
	}
	return out
}

// Int returns an integer that the schema has checked, or fallback if it is absent.
func (n *Node) Int(fallback int) int {
	if n == nil {
		return fallback
	}
	i, _ := strconv.Atoi(n.Text)
	return i
}

// StringMap converts a Map of scalars to a Go map. It returns nil for an empty Map or a nil Node.
func (n *Node) StringMap() map[string]string {
	if n == nil || len(n.Fields) == 0 {
		return nil
	}
	out := make(map[string]string, len(n.Fields))
	for _, f := range n.Fields {
		out[f.Key] = f.Value.Text
	}
	return out
}

// Keys returns the keys of a Map.
func (n *Node) Keys() []string {
	var keys []string
	for f := range n.Entries() {
		keys = append(keys, f.Key)
	}
	return keys
}

// Bool returns the value of a Bool, or fallback if it is absent.
func (n *Node) Bool(fallback bool) bool {
	if n == nil {
		return fallback
	}
	value, _ := BoolWord(n.Text)
	return value
}
