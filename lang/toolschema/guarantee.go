package toolschema

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

type kindSet uint8

const anyKind = ^kindSet(0)

var typeKinds = map[string]jsonval.Kind{
	"null": jsonval.Null, "boolean": jsonval.Bool, "integer": jsonval.Number, "number": jsonval.Number,
	"string": jsonval.String, "array": jsonval.Array, "object": jsonval.Object,
}

// guarantee contains facts that are true of every value that a schema accepts.
type guarantee struct {
	kinds    kindSet
	enum     []*jsonval.Value
	required map[string]bool
}

func (b *shapeBuilder) guarantee(schema *jsonval.Value, depth int) guarantee {
	const maxDepth = 16 // stops the recursion in a cycle of references
	g := guarantee{kinds: anyKind, required: map[string]bool{}}
	b.steps -= 1 + (schema.Len()+schema.Get("enum").Len()+schema.Get("required").Len())/8
	if b.steps < 0 || depth > maxDepth {
		return g
	}
	if schema.Get("$ref") != nil {
		if !b.refs.hasNestedID {
			g = b.guarantee(b.refs.target(schema), depth+1)
		}
		if b.refs.refHidesSiblings {
			return g
		}
	}
	g.narrow(ownGuarantee(schema))
	for _, part := range schema.Get("allOf").Elems() {
		g.narrow(b.guarantee(part, depth+1))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches := schema.Get(keyword).Elems(); len(branches) > 0 {
			g.narrow(b.commonGuarantee(branches, depth+1))
		}
	}
	return g
}

func ownGuarantee(schema *jsonval.Value) guarantee {
	g := guarantee{kinds: anyKind, enum: schema.Get("enum").Elems(), required: map[string]bool{}}
	if only := schema.Get("const"); only != nil {
		g.enum = []*jsonval.Value{only}
	}
	if types := schema.Get("type"); types != nil {
		g.kinds = 0
		for _, name := range append(types.Elems(), types) {
			if kind, ok := typeKinds[name.Text()]; ok {
				g.kinds |= 1 << kind
			}
		}
	}
	if g.enum != nil {
		var listed kindSet
		for _, v := range g.enum {
			listed |= 1 << v.Kind()
		}
		g.kinds &= listed
	}
	for _, name := range schema.Get("required").Elems() {
		g.required[name.Text()] = true
	}
	return g
}

func (g *guarantee) narrow(other guarantee) {
	g.kinds &= other.kinds
	if g.enum == nil {
		g.enum = other.enum
	}
	maps.Copy(g.required, other.required)
}

// commonGuarantee returns the guarantee that all the branches share.
func (b *shapeBuilder) commonGuarantee(branches []*jsonval.Value, depth int) guarantee {
	g := b.guarantee(branches[0], depth)
	g.enum = slices.Clip(g.enum)
	for _, branch := range branches[1:] {
		other := b.guarantee(branch, depth)
		g.kinds |= other.kinds
		if g.enum == nil || other.enum == nil {
			g.enum = nil
		} else {
			g.enum = append(g.enum, other.enum...)
		}
		maps.DeleteFunc(g.required, func(name string, _ bool) bool { return !other.required[name] })
	}
	return g
}
