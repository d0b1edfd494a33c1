package llm

import (
	"cmp"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A chatDraft is a call whose fragments are still coming.
type chatDraft struct {
	item *jsonval.Value // all but its name and arguments
	part string         // "function" or "custom"
	name []byte
	args []byte
}

// maxMembers bounds the members of a call, since each fragment copies them.
const maxMembers = 64

var argsKeys = map[string]string{"function": "arguments", "custom": "input"}

func (d *chatDraft) add(fragment *jsonval.Value) error {
	for _, m := range fragment.Members() {
		key, isPart := argsKeys[m.Key]
		switch {
		case !present(m.Value), m.Value.Kind() == jsonval.String && m.Value.Text() == "":
		case !isPart:
			d.item = d.item.With(m.Key, m.Value)
		case d.part != "" && d.part != m.Key:
			return errOrder
		default:
			// A name comes in pieces, or whole each time.
			if name := m.Value.Get("name").Text(); name != string(d.name) {
				d.name = append(d.name, name...)
			}
			if args := m.Value.Get(key); args.Kind() > jsonval.String {
				d.args = args.Append(d.args)
			} else {
				d.args = append(d.args, args.Text()...)
			}
			d.part = m.Key
		}
		if d.item.Len() > maxMembers {
			return errOrder
		}
	}
	return nil
}

func (d *chatDraft) whole() *jsonval.Value {
	part := cmp.Or(d.part, "function")
	return d.item.With("type", text(part)).With(part, jsonval.NewObject(jsonval.Field("name", text(string(d.name))), jsonval.Field(argsKeys[part], text(string(d.args)))))
}
