// Package hide replaces the members of a tool's result that `output.hide` names. Start at [Apply].
//
// message.go finds the data in the forms that servers, agents and providers give a result. text.go finds the JSON in a
// text, and path.go follows the fields through it. prose.go looks for them in the rest of the text.
package hide

import (
	"sync"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Marker takes the place of a hidden member, whatever its type.
const Marker = "[redacted:field]"

var marker = sync.OnceValue(func() *jsonval.Value { return jsonval.NewString(Marker) })

// Source is what is known about a message besides its content.
type Source struct {
	// Failed says that the message is the error of a call, and so need not be JSON.
	Failed bool
	// Wrapped says that an object is an agent's report about one of its own tools, with the output in some members.
	Wrapped bool
	// Rearranged says that a script has made the message from results, so that a path may start at any depth.
	Rearranged bool
}

// Result is a message with its fields hidden.
type Result struct {
	Value  *jsonval.Value // the message itself, if nothing was replaced
	Hidden []string       // the paths of the fields that were found
	// NotJSON says that the message is a successful result with content that is not JSON, which may hold the fields.
	NotJSON bool
}

type hider struct {
	fields  []Field
	source  Source
	hid     []bool // for each field
	notJSON bool
	layers  int // of JSON in strings, around the current value
}

// Apply replaces the fields in a message with [Marker]. Its time is linear in the message's size.
func Apply(message *jsonval.Value, fields []Field, source Source) Result {
	if len(fields) == 0 {
		return Result{Value: message}
	}
	h := hider{fields: fields, source: source, hid: make([]bool, len(fields))}
	r := Result{Value: h.message(message)}
	r.NotJSON = h.notJSON
	for i, f := range fields {
		if h.hid[i] {
			r.Hidden = append(r.Hidden, f.Path)
		}
	}
	return r
}
