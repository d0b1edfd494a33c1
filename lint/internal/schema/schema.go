// Package schema analyses a tool's JSON Schema. It lists the places that arguments can have, builds sample
// arguments, and compares two schemas. Start at [New].
//
// Building arguments is best effort, and the engine's validator checks the result. Proofs rely on [IsSubset], which
// never reports a subset wrongly.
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
	maxDepth        = 12  // of the values that are built
	maxAlternatives = 24  // at one place
	maxVisited      = 200 // subschemas visited to expand one place
	maxPlaces       = 2000
)

// Schema is the schema of one tool's arguments. It is not safe for concurrent use.
type Schema struct {
	root      func() *Node
	validator func() *toolschema.Schema
	places    []Place
}

// New reads a tool's inputSchema, as the engine enforces it. A nil schema accepts anything.
func New(written *jsonval.Value) *Schema {
	// The repair waits for first use, since lint never looks into most schemas.
	s := &Schema{root: sync.OnceValue(func() *Node {
		root, _ := toolschema.Repair(written)
		return newNode(root, "", root)
	})}
	s.validator = sync.OnceValue(func() *toolschema.Schema {
		if written == nil {
			return nil
		}
		compiled, _ := toolschema.Shared(written) // The engine shares its validator under this text, not the repaired one.
		return compiled
	})
	return s
}

// Valid reports whether the engine's validator accepts the arguments.
func (s *Schema) Valid(args *jsonval.Value) bool {
	v := s.validator()
	return s.root().root == nil || v != nil && v.Validate(args) == nil
}

// At returns the node for a path.
func (s *Schema) At(path Path) *Node {
	node := s.root()
	for _, step := range path {
		node = node.Child(step)
	}
	return node
}

// Node is the part of a schema that applies to the value at one path.
type Node struct {
	root         *jsonval.Value
	key          string
	alternatives []alternative // a value must be valid for one of them
	declared     bool          // some subschema applies to this path
	children     map[Step]*Node
	samples      []*jsonval.Value
}

func newNode(root *jsonval.Value, key string, schemas ...*jsonval.Value) *Node {
	e := expander{root: root}
	alternatives := e.intersectAll([]alternative{nil}, schemas)
	return &Node{root: root, key: key, alternatives: alternatives, declared: len(schemas) > 0}
}

// Child returns the node one step below n.
func (n *Node) Child(step Step) *Node {
	if child, ok := n.children[step]; ok {
		return child
	}
	child := &Node{root: n.root, key: step.Key}
	want := jsonval.Object
	if step.Elem {
		child.key, want = n.key, jsonval.Array
	}
	var undeclared []alternative
	for _, alt := range n.alternatives {
		if !alt.allows(want) {
			continue
		}
		if part := n.childIn(alt, step); part.declared {
			child.alternatives, child.declared = append(child.alternatives, part.alternatives...), true
		} else {
			undeclared = part.alternatives
		}
	}
	// Use an alternative that does not declare the key only if no other alternative gives a schema for the key.
	if len(child.alternatives) == 0 {
		child.alternatives = undeclared
	}
	child.alternatives = child.alternatives[:min(len(child.alternatives), maxAlternatives)]
	if n.children == nil {
		n.children = map[Step]*Node{}
	}
	n.children[step] = child
	return child
}

func (n *Node) childIn(alt alternative, step Step) *Node {
	var schemas []*jsonval.Value
	for _, part := range alt {
		if child := childSchema(part, step); child != nil {
			schemas = append(schemas, child)
		}
	}
	if step.Elem {
		return newNode(n.root, n.key, schemas...)
	}
	return newNode(n.root, step.Key, schemas...)
}

func childSchema(part *jsonval.Value, step Step) *jsonval.Value {
	if !step.Elem {
		if child := part.Get("properties").Get(step.Key); child != nil {
			return child
		}
		for _, m := range part.Get("patternProperties").Members() {
			if l := patternLanguage(m.Key); l != nil && l.Contains(step.Key) {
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

// Satisfiable is false if the schema plainly forbids any value here.
func (n *Node) Satisfiable() bool { return len(n.alternatives) > 0 }

// Allows reports whether a value of this type may be valid here.
func (n *Node) Allows(kind jsonval.Kind) bool {
	return slices.ContainsFunc(n.alternatives, func(alt alternative) bool { return alt.allows(kind) })
}

// Names returns the declared properties, in the schema's order.
func (n *Node) Names() []string {
	var names []string
	seen := map[string]bool{}
	for _, part := range slices.Concat(n.alternatives...) {
		for _, m := range part.Get("properties").Members() {
			if !seen[m.Key] {
				seen[m.Key] = true
				names = append(names, m.Key)
			}
		}
	}
	return names
}

// Requires reports whether every object here must have the member.
func (n *Node) Requires(key string) bool {
	return n.Allows(jsonval.Object) && !slices.ContainsFunc(n.alternatives, func(alt alternative) bool {
		return alt.allows(jsonval.Object) && !slices.Contains(alt.required(), key)
	})
}

// IsList reports whether the node allows an array, and no string, number or boolean.
func (n *Node) IsList() bool {
	return n.Allows(jsonval.Array) && !n.Allows(jsonval.String) && !n.Allows(jsonval.Number) && !n.Allows(jsonval.Bool)
}

// expander resolves $ref, allOf, anyOf and oneOf into a list of alternatives.
type expander struct {
	root    *jsonval.Value
	visited int
}

// intersectAll returns the alternatives for values that are valid for one of alts and for all of the schemas.
func (e *expander) intersectAll(alts []alternative, schemas []*jsonval.Value) []alternative {
	for _, schema := range schemas {
		alts = e.intersect(alts, schema)
	}
	return alts
}

func (e *expander) intersect(alts []alternative, schema *jsonval.Value) []alternative {
	if schema.Kind() == jsonval.Bool && !schema.True() {
		return nil
	}
	e.visited++
	if schema.Kind() != jsonval.Object || e.visited > maxVisited {
		return alts
	}
	longer := make([]alternative, len(alts))
	for i, alt := range alts {
		longer[i] = append(slices.Clip(alt), schema)
	}
	alts = e.intersectAll(longer, append(schema.Get("allOf").Elems(), resolve(e.root, schema.Get("$ref").Text())))
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches := schema.Get(keyword).Elems(); len(branches) > 0 {
			var either []alternative
			for _, branch := range branches {
				either = append(either, e.intersect(alts, branch)...)
			}
			alts = either[:min(len(either), maxAlternatives)]
		}
	}
	return alts
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a JSON pointer within the schema. It returns nil for any other reference.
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
