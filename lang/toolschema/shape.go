package toolschema

import (
	"strconv"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema/internal/repair"
)

// Shape summarises what a schema declares about a value, following $ref, allOf, anyOf, oneOf and then/else. A nil
// *Shape allows any value, and treats every key as declared. A Shape never changes, so goroutines may share it.
type Shape struct {
	parts      []*jsonval.Value  // every schema that may apply to the value
	properties map[string]*Shape // nil if none of those schemas has `properties`
	items      *Shape
	required   map[string]bool
	kinds      kindSet
	enum       []*jsonval.Value
	// unknown is the shape of an undeclared member, if a part of the schema was left out.
	unknown *Shape
	isRoot  bool
}

// ShapeOf reads a tool's input schema as [Repair] returns it, at a cost that is bounded whatever the schema.
func ShapeOf(schema *jsonval.Value) *Shape {
	if schema == nil {
		return nil
	}
	schema, _ = Repair(schema)
	b := shapeBuilder{
		refs:  newResolver(schema),
		cache: map[string]*Shape{},
		ids:   map[*jsonval.Value]int{},
		steps: maxShapeSteps,
	}
	root := b.shape([]*jsonval.Value{schema})
	root.isRoot = true
	return root
}

// Open reports whether the schema lists no properties here, so that every key counts as declared.
func (s *Shape) Open() bool { return s == nil || s.properties == nil }

// IsUnknown reports whether a part of the schema that applies here, or to a value around this one, was left out. A key
// that is not in [Shape.Names] may then be one that the server reads, or a made-up one.
func (s *Shape) IsUnknown() bool { return s != nil && s.unknown != nil }

// Property returns the shape of an object's member, and whether it is declared.
func (s *Shape) Property(key string) (*Shape, bool) {
	if s.Open() {
		return nil, true
	}
	if property, ok := s.properties[key]; ok {
		return property, true
	}
	return s.unknown, false
}

// NamedProperty is [Shape.Property] for a key that a rule spells out. Inside an argument whose properties were all left
// out, the rule's author is the only one who knows the keys, so such a key counts as declared. That is not so for the
// arguments themselves, since a rule for many tools names arguments that some of them lack.
func (s *Shape) NamedProperty(key string) (*Shape, bool) {
	property, isDeclared := s.Property(key)
	return property, isDeclared || s.IsUnknown() && len(s.properties) == 0 && !s.isRoot
}

// Names returns the declared properties, in written order.
func (s *Shape) Names() []string {
	if s.Open() {
		return nil
	}
	names, seen := make([]string, 0, len(s.properties)), map[string]bool{}
	for _, part := range s.parts {
		for _, m := range part.Get("properties").Members() {
			if !seen[m.Key] {
				names, seen[m.Key] = append(names, m.Key), true
			}
		}
	}
	return names
}

// Required reports whether every valid object has the key.
func (s *Shape) Required(key string) bool { return s != nil && s.required[key] }

// Items returns the shape of an array's elements.
func (s *Shape) Items() *Shape {
	if s == nil {
		return nil
	}
	return s.items
}

// Allows reports whether a valid value might be of this kind.
func (s *Shape) Allows(kind jsonval.Kind) bool { return s == nil || s.kinds&(1<<kind) != 0 }

// AllowsTextAndJSON reports whether the schema accepts both a string and either a list or an object. It is false for a
// nil Shape.
func (s *Shape) AllowsTextAndJSON() bool {
	return s != nil && s.Allows(jsonval.String) && (s.Allows(jsonval.Array) || s.Allows(jsonval.Object))
}

// DeclaresTextAndJSON is like [Shape.AllowsTextAndJSON], but false for a schema that is known to accept every type.
func (s *Shape) DeclaresTextAndJSON() bool {
	return s.AllowsTextAndJSON() && (s.kinds != anyKind || s.IsUnknown())
}

// Enum returns a list that contains every valid value, or nil if the schema has no such list.
func (s *Shape) Enum() []*jsonval.Value {
	if s == nil {
		return nil
	}
	return s.enum
}

// Keyword returns the value of a keyword, such as `description` or `format`, from the first subschema that has it.
func (s *Shape) Keyword(name string) *jsonval.Value {
	if s == nil {
		return nil
	}
	for _, part := range s.parts {
		if v := part.Get(name); v != nil {
			return v
		}
	}
	return nil
}

// maxShapeSteps limits the work of ShapeOf. Shapes built after the limit is reached declare no properties and allow
// every type.
const maxShapeSteps = 200_000

type shapeBuilder struct {
	refs  *resolver
	cache map[string]*Shape // keyed by the schemas' ids, so that a recursive schema gives a cyclic shape
	ids   map[*jsonval.Value]int
	steps int
}

// shape describes a value to which at least one of the schemas applies.
func (b *shapeBuilder) shape(schemas []*jsonval.Value) *Shape {
	if len(schemas) == 0 {
		return nil
	}
	key := b.key(schemas)
	if s, ok := b.cache[key]; ok {
		return s
	}
	s := &Shape{}
	b.cache[key] = s
	seen := map[*jsonval.Value]bool{}
	for _, schema := range schemas {
		b.gather(s, schema, seen)
	}
	if b.steps < 0 {
		*s = Shape{properties: map[string]*Shape{}, kinds: anyKind}
		return s
	}
	p := b.commonGuarantee(schemas, 0)
	s.kinds, s.enum, s.required = p.kinds, p.enum, p.required

	var items, leftOut []*jsonval.Value
	properties := map[string][]*jsonval.Value{}
	for _, part := range s.parts {
		if part.Get(repair.UnknownKeyword) != nil {
			leftOut = []*jsonval.Value{unknownSchema}
		}
		if s.properties == nil && (leftOut != nil || part.Get("properties").Kind() == jsonval.Object) {
			s.properties = map[string]*Shape{}
		}
		for _, m := range part.Get("properties").Members() {
			b.steps--
			properties[m.Key] = append(properties[m.Key], m.Value)
		}
		items = append(items, itemSchemas(part)...)
	}
	s.unknown = b.shape(leftOut)
	for _, name := range s.Names() {
		s.properties[name] = b.shape(append(properties[name], leftOut...))
	}
	s.items = b.shape(append(items, leftOut...))
	return s
}

func itemSchemas(schema *jsonval.Value) []*jsonval.Value {
	items, rest := schema.Get("prefixItems").Elems(), schema.Get("items")
	if rest.Kind() == jsonval.Array {
		items, rest = rest.Elems(), schema.Get("additionalItems")
	}
	if rest == nil && len(items) > 0 {
		rest = trueSchema
	}
	if rest != nil {
		items = append(items, rest)
	}
	return items
}

var (
	trueSchema    = jsonval.NewBool(true)
	unknownSchema = jsonval.NewObject(jsonval.Field(repair.UnknownKeyword, trueSchema))
)

func (b *shapeBuilder) key(schemas []*jsonval.Value) string {
	var key []byte
	for _, schema := range schemas {
		if b.ids[schema] == 0 {
			b.ids[schema] = len(b.ids) + 1
		}
		key = append(strconv.AppendInt(key, int64(b.ids[schema]), 36), ' ')
	}
	return string(key)
}

func (b *shapeBuilder) gather(s *Shape, schema *jsonval.Value, seen map[*jsonval.Value]bool) {
	if schema.Kind() != jsonval.Object || seen[schema] {
		return
	}
	b.steps -= 1 + schema.Len()/8
	if b.steps < 0 {
		return
	}
	seen[schema], s.parts = true, append(s.parts, schema)
	for _, next := range []*jsonval.Value{b.refs.target(schema), schema.Get("then"), schema.Get("else")} {
		b.gather(s, next, seen)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"} {
		for _, m := range schema.Get(keyword).Children() {
			b.gather(s, m.Value, seen)
		}
	}
}
