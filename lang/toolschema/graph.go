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

// graph links the subschemas, so that [meter] can estimate the cost of validation.
type graph struct {
	nodes map[*jsonschema.Schema]*node
	// The names set has every property name in the schema. Error messages may quote these names, because they do not come
	// from the arguments.
	names map[string]bool
}

type node struct {
	// inPlace contains the subschemas that apply to the same value as this schema, as with allOf and $ref. The dynamic
	// list contains the possible targets of a $dynamicRef or a $recursiveRef.
	inPlace, dynamic []*jsonschema.Schema
	// The subschemas in members apply to an object's members, and those in items to an array's elements. tuple[i] applies
	// only to element i.
	members, items, tuple []*jsonschema.Schema
	kinds                 kindSet
	unique                bool
	// weight is the cost of the node itself, including list keywords such as `required`.
	weight int
	// fanOut counts the schemas that apply to one value: this schema, and all that it reaches through inPlace. The height
	// is the length of the longest chain of inPlace links.
	fanOut, height int
}

// The limits on the subschemas that apply to one value.
const (
	maxFanOut = 20_000
	maxHeight = 64
)

// newGraph builds the graph. It also turns off the library's checks of `format`, and replaces its `uniqueItems`.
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
		// Skip the metaschema's parts: a dynamic reference in them always resolves to the metaschema's root.
		if (s.DynamicAnchor != "" || s.RecursiveAnchor) && !isMetaPart(s) {
			anchored[s.DynamicAnchor] = append(anchored[s.DynamicAnchor], s)
		}
		s.Format = nil
		if s.UniqueItems {
			s.UniqueItems, s.Extensions = false, append(s.Extensions, uniqueItems{})
		}
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			g.names[name] = true
			queue = append(queue, s.Properties[name])
		}
		others := schemas(s.PropertyNames, s.AdditionalProperties)
		queue = append(queue, slices.Concat(n.inPlace, n.dynamic, n.members, n.items, n.tuple, others)...)
	}
	for _, s := range order {
		if n := g.nodes[s]; len(n.dynamic) > 0 {
			target := n.dynamic[0]
			others := anchored[target.DynamicAnchor]
			if len(others) > 0 && (target.DynamicAnchor != "" || target.RecursiveAnchor) {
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
		inPlace: schemas(s.Ref, s.Not, s.If, s.Then, s.Else, s.AllOf, s.AnyOf, s.OneOf),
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
		n.inPlace = append(n.inPlace, dependent)
	}
	for _, dependent := range s.Dependencies {
		n.inPlace = append(n.inPlace, schemas(dependent)...)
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

// schemas collects the subschemas in fields of a jsonschema.Schema. Each field may have a schema, a list of schemas, or
// another value, which is ignored.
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

var errLongChain = errors.New("the schema chains more than " + strconv.Itoa(maxHeight) +
	" schemas without going into a property or an item")

// measure computes the fanOut and height of s, and returns an error if either is over its limit.
func (g graph) measure(s *jsonschema.Schema, depth int) error {
	n := g.nodes[s]
	if n.fanOut > 0 {
		return nil
	}
	if depth > maxHeight {
		return errLongChain
	}
	fanOut, height := 1, 0
	for _, next := range n.inPlace {
		if err := g.measure(next, depth+1); err != nil {
			return err
		}
		fanOut, height = fanOut+g.nodes[next].fanOut, max(height, g.nodes[next].height+1)
	}
	n.fanOut, n.height = fanOut, height
	switch {
	case height > maxHeight:
		return errLongChain
	case fanOut > maxFanOut:
		return fmt.Errorf("the schema applies more than %d subschemas to one value, through $ref, allOf, anyOf or oneOf",
			maxFanOut)
	}
	return nil
}

var pointerToken = strings.NewReplacer("~", "~0", "/", "~1")

// dynamicTargets compiles the subschemas with a $dynamicAnchor, which may be reachable only by a dynamic reference.
func dynamicTargets(c *jsonschema.Compiler, v *jsonval.Value, pointer string) []*jsonschema.Schema {
	var targets []*jsonschema.Schema
	if v.Get("$dynamicAnchor").Text() != "" {
		if s, err := c.Compile(schemaURL + "#" + pointer); err == nil { // an error means that v is data, not a schema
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
