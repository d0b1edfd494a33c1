package repair

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// types has JSON Schema's types, each with the names that programming languages give it.
var types = []struct {
	name    string
	aliases []string
}{
	{"string", []string{"str", "text"}},
	{"integer", []string{"int", "long", "int32", "int64", "uint", "uint32", "uint64", "i32", "i64", "u32", "u64"}},
	{"number", []string{"float", "double", "float32", "float64", "f32", "f64"}},
	{"boolean", []string{"bool"}},
	{"array", []string{"list", "tuple"}},
	{"object", []string{"dict", "map"}},
	{"null", []string{"none", "nonetype", "nil"}},
}

func (r *repairer) readType(n *node, v *jsonval.Value) bool {
	var names []string
	isValid := true
	for _, written := range elemsOrSelf(v) {
		meant := typesNamed(written)
		if meant == nil {
			r.leaveOut(n, "type", "%s is not a type", show(written))
			return false
		}
		isValid = isValid && meant[0] == written.Text() && !slices.Contains(names, meant[0])
		for _, name := range meant {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	switch {
	case names == nil:
		r.leaveOut(n, "type", "[] is not a type")
		return false
	case isValid:
		n.set("type", v)
		return true
	case len(names) == len(types):
		r.understand(n, "type", "%s is read as any type", show(v))
		return true
	}
	r.understand(n, "type", "%s is read as %s", show(v), strings.Join(names, " or "))
	n.set("type", jsonval.NewStrings(names))
	return true
}

// typesNamed returns the types that a name such as "Int" or "str | None" stands for, or nil.
func typesNamed(v *jsonval.Value) (names []string) {
	if v.Kind() == jsonval.Null { // as YAML reads the word null
		return []string{"null"}
	}
	for word := range strings.SplitSeq(strings.ToLower(v.Text()), "|") {
		word = strings.TrimSpace(word)
		before := len(names)
		for _, t := range types {
			if word == t.name || word == "any" || slices.Contains(t.aliases, word) {
				names = append(names, t.name)
			}
		}
		if len(names) == before || len(names) > 2*len(types) {
			return nil
		}
	}
	return names
}
