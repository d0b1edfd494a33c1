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
	const maxDepth = 16 // a cycle of references ends here
	p := guarantee{kinds: anyKind, required: map[string]bool{}}
	b.steps -= 1 + (schema.Len()+schema.Get("enum").Len()+schema.Get("required").Len())/8
	if b.steps < 0 || depth > maxDepth {
		return p
	}
	if schema.Get("$ref") != nil {
		if !b.refs.hasNestedID {
			p = b.guarantee(b.refs.target(schema), depth+1)
		}
		if b.refs.refHidesSiblings {
			return p
		}
	}
	p.narrow(ownGuarantee(schema))
	for _, part := range schema.Get("allOf").Elems() {
		p.narrow(b.guarantee(part, depth+1))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches := schema.Get(keyword).Elems(); len(branches) > 0 {
			p.narrow(b.commonGuarantee(branches, depth+1))
		}
	}
	return p
}

func ownGuarantee(schema *jsonval.Value) guarantee {
	p := guarantee{kinds: anyKind, enum: schema.Get("enum").Elems(), required: map[string]bool{}}
	if only := schema.Get("const"); only != nil {
		p.enum = []*jsonval.Value{only}
	}
	if types := schema.Get("type"); types != nil {
		p.kinds = 0
		for _, name := range append(types.Elems(), types) {
			if kind, ok := typeKinds[name.Text()]; ok {
				p.kinds |= 1 << kind
			}
		}
	}
	if p.enum != nil {
		var listed kindSet
		for _, v := range p.enum {
			listed |= 1 << v.Kind()
		}
		p.kinds &= listed
	}
	for _, name := range schema.Get("required").Elems() {
		p.required[name.Text()] = true
	}
	return p
}

func (p *guarantee) narrow(q guarantee) {
	p.kinds &= q.kinds
	if p.enum == nil {
		p.enum = q.enum
	}
	maps.Copy(p.required, q.required)
}

// commonGuarantee returns the guarantee that all the branches share.
func (b *shapeBuilder) commonGuarantee(branches []*jsonval.Value, depth int) guarantee {
	p := b.guarantee(branches[0], depth)
	p.enum = slices.Clip(p.enum)
	for _, branch := range branches[1:] {
		q := b.guarantee(branch, depth)
		p.kinds |= q.kinds
		if p.enum == nil || q.enum == nil {
			p.enum = nil
		} else {
			p.enum = append(p.enum, q.enum...)
		}
		maps.DeleteFunc(p.required, func(name string, _ bool) bool { return !q.required[name] })
	}
	return p
}
