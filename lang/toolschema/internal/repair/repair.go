// Package repair reads the schemas that servers really send, many of which are not valid JSON Schema. Start with
// [Schema].
//
// It takes four steps: read each subschema into a node (read.go), resolve references (references.go), loosen the
// keywords that would turn a missing part into a refusal (loosen.go), and write the nodes as JSON Schema 2020-12
// (write.go). The result accepts every value that the schema's author may have meant it to accept.
package repair

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Effect says what becomes of a faulty part of a schema.
type Effect string

// The effects.
const (
	Understood Effect = "understood" // it is enforced as it was meant, or it demands nothing
	LeftOut    Effect = "left_out"   // it is not enforced
	Refuses    Effect = "refuses"    // calls are denied because of it
)

// Fault is a part of a schema that cannot be enforced as it is written.
type Fault struct {
	Place   string // a JSON pointer into the schema, with long keys cut short
	Effect  Effect
	Message string
}

// UnknownKeyword marks a subschema that stands for a part that was left out, and that may have declared properties.
const UnknownKeyword = "x-mcpfw-unknown"

// Schema returns a valid schema for v, and v's faults. If v needs no repair, the result is v itself. It is nil if more
// than maxSubschemas values stand in the place of a subschema.
func Schema(v *jsonval.Value, maxSubschemas int) (*jsonval.Value, []Fault) {
	root, reached, mustRewrite := parse(v, maxSubschemas)
	if root == nil {
		return nil, nil
	}
	if !mustRewrite {
		return v, faultsOf(reached)
	}
	loosen(reached)
	faults := faultsOf(reached)
	if faults != nil && root.get("type") == nil && root.source.Kind() != jsonval.Bool {
		root = asObject(root)
	}
	return write(root), faults
}

// AnyOf returns a valid schema for the objects that any of the schemas accepts. Each is read on its own, so their drafts,
// identifiers and references cannot mix. One with too many subschemas accepts none, and the result is nil if all have.
func AnyOf(schemas []*jsonval.Value, maxSubschemas int) *jsonval.Value {
	union := asObject(new(node))
	for _, schema := range schemas {
		if root, reached, _ := parse(schema, maxSubschemas); root != nil {
			loosen(reached)
			union.add("anyOf", root)
		}
	}
	if union.get("anyOf") == nil {
		return nil
	}
	return write(union)
}

// parse returns a schema's root, and the nodes that validation can reach from it. The root is nil past maxSubschemas.
func parse(v *jsonval.Value, maxSubschemas int) (root *node, reached []*node, mustRewrite bool) {
	r := &repairer{
		nodes: map[*jsonval.Value]*node{}, resources: map[string]*node{},
		members: map[*jsonval.Value]map[string]*jsonval.Value{}, patterns: map[string]error{}, nodesLeft: maxSubschemas,
	}
	root = r.readRoot(v)
	reached = r.resolveFrom(root)
	if r.nodesLeft < 0 {
		return nil, nil, false
	}
	r.cutCycles(reached)
	return root, reached, r.mustRewrite
}

// asObject makes a root accept only objects, since any other value would hide the arguments from every rule.
func asObject(root *node) *node {
	if root.isShared {
		root = new(node).add("$ref", root)
	}
	root.set("type", jsonval.NewString("object"))
	return root
}

func faultsOf(nodes []*node) []Fault {
	var faults []Fault
	for _, n := range nodes {
		faults = append(faults, n.faults...)
	}
	return faults
}

type repairer struct {
	nodes       map[*jsonval.Value]*node // by their source
	resources   map[string]*node         // by their URL
	members     map[*jsonval.Value]map[string]*jsonval.Value
	patterns    map[string]error
	patternCost int
	nodesLeft   int // below zero, nothing more is read
	mustRewrite bool
}

// A node is a subschema, in the keywords of 2020-12.
type node struct {
	source *jsonval.Value
	parent *node
	path   []string // from the parent
	draft  draft
	*resource

	fields   []*field
	faults   []Fault
	nullable bool // it also accepts null, whatever its fields say
	isLoose  bool // it may accept values that its source was meant to refuse
	isShared bool // something refers to it
}

// A resource is a subschema with an $id, or the root. References inside it are relative to it.
type resource struct {
	top     *node
	url     *url.URL
	anchors map[string]*node
}

// A field is a keyword. It has either a value or subschemas.
type field struct {
	key   string
	value *jsonval.Value
	subs  []*node
	names []string // of the subschemas, for a keyword such as `properties`
}

func (n *node) get(key string) *field {
	for _, f := range n.fields {
		if f.key == key {
			return f
		}
	}
	return nil
}

func (n *node) value(key string) *jsonval.Value {
	if f := n.get(key); f != nil {
		return f.value
	}
	return nil
}

// set replaces a keyword's value. A nil value removes the keyword.
func (n *node) set(key string, value *jsonval.Value) {
	n.fields = slices.DeleteFunc(n.fields, func(f *field) bool { return f.key == key })
	if value != nil {
		n.fields = append(n.fields, &field{key: key, value: value})
	}
}

// add gives a keyword further subschemas.
func (n *node) add(key string, subs ...*node) *node {
	if f := n.get(key); f != nil {
		f.subs = append(f.subs, subs...)
	} else {
		n.fields = append(n.fields, &field{key: key, subs: subs})
	}
	return n
}

// unknown returns a stand-in for a subschema that cannot be read. It accepts anything. It also evaluates every member
// and item, as the real subschema may have, so that an `unevaluatedProperties` beside it refuses none.
func unknown() *node {
	n := &node{isLoose: true}
	for _, key := range []string{UnknownKeyword, "unevaluatedProperties", "unevaluatedItems"} {
		n.set(key, jsonval.NewBool(true))
	}
	return n
}

// note records a fault of a node, or of one of its keywords.
func (n *node) note(key string, effect Effect, format string, args ...any) {
	place := n.place()
	if key != "" {
		place += pointerTo(key)
	}
	n.faults = append(n.faults, Fault{place, effect, fmt.Sprintf(format, args...)})
}

func (r *repairer) understand(n *node, key, format string, args ...any) {
	r.mustRewrite = true
	n.note(key, Understood, format, args...)
}

func (r *repairer) leaveOut(n *node, key, format string, args ...any) {
	r.mustRewrite, n.isLoose = true, true
	n.note(key, LeftOut, format+", so it is not enforced", args...)
}

func (n *node) place() string {
	const maxBytes = 300
	place := pointerTo(n.path...)
	for n = n.parent; n != nil; n = n.parent {
		if len(place) > maxBytes {
			return "/…" + place
		}
		place = pointerTo(n.path...) + place
	}
	return place
}

var escapeToken = strings.NewReplacer("~", "~0", "/", "~1")

func pointerTo(path ...string) (pointer string) {
	for _, token := range path {
		pointer += "/" + escapeToken.Replace(fmt.Sprintf("%.60s", token))
	}
	return pointer
}

// show quotes a part of a schema in a message.
func show(v *jsonval.Value) string {
	switch {
	case v.Len() == 0:
		return fmt.Sprintf("%.80s", v)
	case v.Kind() == jsonval.Array:
		return "a list"
	}
	return "an object"
}
