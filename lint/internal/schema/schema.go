// Package schema reads a tool's JSON Schema the other way round from a
// validator: it says which places a call has and builds values that fit them.
// Start at [New]. Nothing here is trusted: the real validator checks what is built.
package schema

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

const (
	maxDepth  = 12  // of the values that are built
	maxForms  = 24  // ways through the anyOfs of one place
	maxParts  = 200 // schemas visited to unfold one place
	maxPlaces = 2000
)

// Schema is the schema of one tool's arguments. It is not for several goroutines.
type Schema struct {
	root      *Slot
	validator func() *toolschema.Schema
	places    []Place
}

// New reads a tool's inputSchema. With nil, anything fits.
func New(root *jsonval.Value) *Schema {
	s := &Schema{root: newSlot(root, "", root)}
	s.validator = sync.OnceValue(func() *toolschema.Schema {
		if root == nil {
			return nil
		}
		compiled, _ := toolschema.Compile(root)
		return compiled
	})
	return s
}

// Valid reports whether the validator that the engine uses takes the arguments.
func (s *Schema) Valid(args *jsonval.Value) bool {
	v := s.validator()
	return s.root.root == nil || v != nil && v.Validate(args) == nil
}

// At returns what the schema says of a place.
func (s *Schema) At(path Path) *Slot {
	slot := s.root
	for _, step := range path {
		slot = slot.Child(step)
	}
	return slot
}

// Slot is all that a schema says of one place.
type Slot struct {
	root     *jsonval.Value
	key      string
	forms    []form // a value must fit one; with none, nothing may stand here
	declared bool
	children map[Step]*Slot
	samples  []*jsonval.Value
}

// A form is one way through a place's anyOfs: schemas that must all hold.
type form []*jsonval.Value

func newSlot(root *jsonval.Value, key string, schemas ...*jsonval.Value) *Slot {
	u := unfolder{root: root}
	return &Slot{root: root, key: key, forms: u.all([]form{nil}, schemas), declared: len(schemas) > 0}
}

// Child returns the place one step further in.
func (s *Slot) Child(step Step) *Slot {
	if child, ok := s.children[step]; ok {
		return child
	}
	child := &Slot{root: s.root, key: step.Key}
	want := jsonval.Object
	if step.Elem {
		child.key, want = s.key, jsonval.Array
	}
	var open []form
	for _, f := range s.forms {
		if !f.allows(want) {
			continue
		}
		if part := s.childIn(f, step); part.declared {
			child.forms, child.declared = append(child.forms, part.forms...), true
		} else {
			open = part.forms
		}
	}
	// A form that does not know a key says nothing useful about it.
	if len(child.forms) == 0 {
		child.forms = open
	}
	child.forms = child.forms[:min(len(child.forms), maxForms)]
	if s.children == nil {
		s.children = map[Step]*Slot{}
	}
	s.children[step] = child
	return child
}

func (s *Slot) childIn(f form, step Step) *Slot {
	var schemas []*jsonval.Value
	for _, part := range f {
		if child := childSchema(part, step); child != nil {
			schemas = append(schemas, child)
		}
	}
	if step.Elem {
		return newSlot(s.root, s.key, schemas...)
	}
	return newSlot(s.root, step.Key, schemas...)
}

func childSchema(part *jsonval.Value, step Step) *jsonval.Value {
	if !step.Elem {
		if child := part.Get("properties").Get(step.Key); child != nil {
			return child
		}
		for _, m := range part.Get("patternProperties").Members() {
			if l := patternLanguage(m.Key); l != nil && l.Has(step.Key) {
				return m.Value
			}
		}
		return part.Get("additionalProperties")
	}
	tuple, rest := part.Get("prefixItems"), part.Get("items")
	if rest.Kind() == jsonval.Array {
		tuple, rest = rest, part.Get("additionalItems")
	}
	if step.Index < tuple.Len() {
		return tuple.At(step.Index)
	}
	return rest
}

// Possible reports whether any value may stand here.
func (s *Slot) Possible() bool { return len(s.forms) > 0 }

// Allows reports whether a value of this type may stand here.
func (s *Slot) Allows(kind jsonval.Kind) bool {
	return slices.ContainsFunc(s.forms, func(f form) bool { return f.allows(kind) })
}

// Names lists the members that the schema names, in its order.
func (s *Slot) Names() []string {
	var names []string
	seen := map[string]bool{}
	for _, part := range slices.Concat(s.forms...) {
		for _, m := range part.Get("properties").Members() {
			if !seen[m.Key] {
				seen[m.Key], names = true, append(names, m.Key)
			}
		}
	}
	return names
}

// Requires reports whether every object here must have the member.
func (s *Slot) Requires(key string) bool {
	return s.Allows(jsonval.Object) && !slices.ContainsFunc(s.forms, func(f form) bool {
		return f.allows(jsonval.Object) && !slices.Contains(f.required(), key)
	})
}

// IsList reports whether the place is for an array and no single value.
func (s *Slot) IsList() bool {
	return s.Allows(jsonval.Array) && !s.Allows(jsonval.String) && !s.Allows(jsonval.Number) && !s.Allows(jsonval.Bool)
}

type unfolder struct {
	root  *jsonval.Value
	parts int
}

// all narrows each of forms by every schema.
func (u *unfolder) all(forms []form, schemas []*jsonval.Value) []form {
	for _, schema := range schemas {
		forms = u.one(forms, schema)
	}
	return forms
}

func (u *unfolder) one(forms []form, schema *jsonval.Value) []form {
	if schema.Kind() == jsonval.Bool && !schema.True() {
		return nil
	}
	if u.parts++; schema.Kind() != jsonval.Object || u.parts > maxParts {
		return forms
	}
	longer := make([]form, len(forms))
	for i, f := range forms {
		longer[i] = append(slices.Clip(f), schema)
	}
	forms = u.all(longer, append(schema.Get("allOf").Elems(), resolve(u.root, schema.Get("$ref").Text())))
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if choices := schema.Get(keyword).Elems(); len(choices) > 0 {
			var either []form
			for _, choice := range choices {
				either = append(either, u.one(forms, choice)...)
			}
			forms = either[:min(len(either), maxForms)]
		}
	}
	return forms
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a JSON pointer within the schema. Other references lead nowhere.
func resolve(root *jsonval.Value, ref string) *jsonval.Value {
	ref, err := url.PathUnescape(ref)
	if err != nil || ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil
	}
	for _, token := range strings.Split(ref, "/")[1:] {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && root.Kind() == jsonval.Array {
			root = root.At(i)
		} else {
			root = root.Get(pointerEscapes.Replace(token))
		}
	}
	return root
}
