package toolschema

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// graph is what the meter needs to know of each subschema.
type graph struct {
	nodes map[*jsonschema.Schema]*node
	// names holds every property name that the schema spells out, and a message may therefore repeat.
	names map[string]bool
}

type node struct {
	// same holds the subschemas that apply to the very same value, and dynamic those that a dynamic reference may pick.
	same, dynamic []*jsonschema.Schema
	// members and items apply to any member or element; tuple, to the element at the same index.
	members, items, tuple []*jsonschema.Schema
	kinds                 kindSet
	unique                bool
	// weight is the cost of the keywords that list things.
	weight int
	// spread counts the schemas that apply to one value through this one, and height their longest chain.
	spread, height int
}

// The limits on the subschemas that apply to one value.
const (
	maxSpread = 20_000
	maxHeight = 64
)

// newGraph also takes formats and `uniqueItems` out of the library's hands.
func newGraph(roots []*jsonschema.Schema) (graph, error) {
	g := graph{map[*jsonschema.Schema]*node{}, map[string]bool{}}
	var order []*jsonschema.Schema
	anchored := map[string][]*jsonschema.Schema{}
	for queue := roots; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if g.nodes[s] != nil {
			continue
		}
		n := newNode(s)
		g.nodes[s], order = n, append(order, s)
		// The metaschema's parts are reached through their root, which a dynamic reference then picks.
		if (s.DynamicAnchor != "" || s.RecursiveAnchor) && !isMetaPart(s) {
			anchored[s.DynamicAnchor] = append(anchored[s.DynamicAnchor], s)
		}
		if s.Format = nil; s.UniqueItems {
			s.UniqueItems, s.Extensions = false, append(s.Extensions, uniqueItems{})
		}
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			g.names[name], queue = true, append(queue, s.Properties[name])
		}
		queue = append(queue, slices.Concat(n.same, n.dynamic, n.members, n.items, n.tuple, schemas(s.PropertyNames, s.AdditionalProperties))...)
	}
	for _, s := range order {
		if n := g.nodes[s]; len(n.dynamic) > 0 {
			target := n.dynamic[0]
			if others := anchored[target.DynamicAnchor]; len(others) > 0 && (target.DynamicAnchor != "" || target.RecursiveAnchor) {
				n.dynamic = others
			}
		}
		if err := g.measure(s, 0); err != nil {
			return graph{}, err
		}
	}
	return g, nil
}

func isMetaPart(s *jsonschema.Schema) bool {
	return strings.HasPrefix(s.Location, "https://json-schema.org/") && strings.Contains(s.Location, "/meta/")
}

func newNode(s *jsonschema.Schema) *node {
	n := &node{
		same:    schemas(s.Ref, s.Not, s.If, s.Then, s.Else, s.AllOf, s.AnyOf, s.OneOf),
		dynamic: schemas(s.RecursiveRef),
		members: schemas(s.UnevaluatedProperties, slices.Collect(maps.Values(s.PatternProperties))),
		items:   schemas(s.Items2020, s.AdditionalItems, s.Contains, s.UnevaluatedItems),
		tuple:   s.PrefixItems,
		kinds:   anyKind,
		unique:  s.UniqueItems,
		weight:  1 + (len(s.Required)+len(s.DependentRequired)+len(s.Dependencies))/8,
	}
	if s.DynamicRef != nil {
		n.dynamic = append(n.dynamic, s.DynamicRef.Ref)
	}
	for _, dependent := range s.DependentSchemas {
		n.same = append(n.same, dependent)
	}
	for _, dependent := range s.Dependencies {
		n.same = append(n.same, schemas(dependent)...)
	}
	if tuple, ok := s.Items.([]*jsonschema.Schema); ok {
		n.tuple = tuple
	} else {
		n.items = append(n.items, schemas(s.Items)...)
	}
	if s.Types != nil && !s.Types.IsEmpty() {
		n.kinds = 0
		for _, name := range s.Types.ToStrings() {
			n.kinds |= 1 << typeKinds[name]
		}
	}
	return n
}

// schemas gathers the library's fields, each of which holds a schema, a list of them, or something else.
func schemas(fields ...any) []*jsonschema.Schema {
	var all []*jsonschema.Schema
	for _, field := range fields {
		if list, ok := field.([]*jsonschema.Schema); ok {
			all = append(all, list...)
		} else if one, _ := field.(*jsonschema.Schema); one != nil {
			all = append(all, one)
		}
	}
	return all
}

var errCycle = errors.New("the schema refers to itself, or chains more than " + strconv.Itoa(maxHeight) + " schemas, without going into a property or an item")

func (g graph) measure(s *jsonschema.Schema, depth int) error {
	n := g.nodes[s]
	if n.spread > 0 {
		return nil
	}
	if depth > maxHeight {
		return errCycle
	}
	spread, height := 1, 0
	for _, next := range n.same {
		if err := g.measure(next, depth+1); err != nil {
			return err
		}
		spread, height = spread+g.nodes[next].spread, max(height, g.nodes[next].height+1)
	}
	switch n.spread, n.height = spread, height; {
	case height > maxHeight:
		return errCycle
	case spread > maxSpread:
		return fmt.Errorf("the schema applies more than %d subschemas to one value, through $ref, allOf, anyOf or oneOf", maxSpread)
	}
	return nil
}

var pointerToken = strings.NewReplacer("~", "~0", "/", "~1")

// dynamicTargets compiles the subschemas that perhaps only a dynamic reference leads to.
func dynamicTargets(c *jsonschema.Compiler, v *jsonval.Value, pointer string) []*jsonschema.Schema {
	var targets []*jsonschema.Schema
	if v.Get("$dynamicAnchor").Text() != "" {
		if s, err := c.Compile(location + "#" + pointer); err == nil { // else it is data, not a schema
			targets = append(targets, s)
		}
	}
	for i, m := range v.Children() {
		if m.Value.Len() == 0 {
			continue
		}
		token := url.PathEscape(pointerToken.Replace(m.Key))
		if v.Kind() == jsonval.Array {
			token = strconv.Itoa(i)
		}
		targets = append(targets, dynamicTargets(c, m.Value, pointer+"/"+token)...)
	}
	return targets
}
