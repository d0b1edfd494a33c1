package repair

import (
	"strconv"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A writer writes nodes as JSON Schema 2020-12. Each shared node goes into the root's $defs, so no reference depends on
// an identifier, or on a place that the repair has moved.
type writer struct {
	pointers map[*node]string
	shared   []*node
}

func write(root *node) *jsonval.Value {
	w := writer{pointers: map[*node]string{root: "#"}}
	schema := w.write(root)
	var defs []jsonval.Member
	for i := 0; i < len(w.shared); i++ {
		defs = append(defs, jsonval.Field(strconv.Itoa(i), w.write(w.shared[i])))
	}
	if defs != nil {
		schema = schema.With("$defs", jsonval.NewObject(defs...))
	}
	return schema
}

func (w *writer) write(n *node) *jsonval.Value {
	if n.source.Kind() == jsonval.Bool {
		return n.source
	}
	members := make([]jsonval.Member, len(n.fields))
	for i, f := range n.fields {
		members[i] = jsonval.Field(f.key, w.writeField(f))
	}
	schema := jsonval.NewObject(members...)
	if n.nullable {
		null := jsonval.NewObject(jsonval.TextField("type", "null"))
		return jsonval.NewObject(jsonval.Field("anyOf", jsonval.NewArray(schema, null)))
	}
	return schema
}

func (w *writer) writeField(f *field) *jsonval.Value {
	if f.value != nil {
		return f.value
	}
	form := keywords()[f.key].form
	if form == reference {
		return w.pointerTo(f.subs[0])
	}
	subs := make([]*jsonval.Value, len(f.subs))
	for i, sub := range f.subs {
		if sub.isShared {
			subs[i] = jsonval.NewObject(jsonval.Field("$ref", w.pointerTo(sub)))
		} else {
			subs[i] = w.write(sub)
		}
	}
	switch form {
	case oneSchema:
		return subs[0]
	case schemaList:
		return jsonval.NewArray(subs...)
	}
	members := make([]jsonval.Member, len(subs))
	for i, name := range f.names {
		members[i] = jsonval.Field(name, subs[i])
	}
	return jsonval.NewObject(members...)
}

func (w *writer) pointerTo(n *node) *jsonval.Value {
	if w.pointers[n] == "" {
		w.pointers[n], w.shared = "#/$defs/"+strconv.Itoa(len(w.shared)), append(w.shared, n)
	}
	return jsonval.NewString(w.pointers[n])
}
