package llm

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Call is a tool call that a model asked for.
type Call struct {
	ID   string
	Tool string
	// Kind is the type of the item or block that holds it.
	Kind string

	item *jsonval.Value
	path []string // to its arguments, within item
	form argsForm
}

// argsForm is how a call holds its arguments.
type argsForm uint8

const (
	asJSON    argsForm = iota // an object, or a string that spells one
	asText                    // free text, judged as {"input": TEXT}
	asMembers                 // the item's own members, less those that name it
)

var namingMembers = []string{"id", "call_id", "type", "status", "caller", "created_by", "pending_safety_checks"}

func (c Call) written() *jsonval.Value {
	v := c.item
	for _, key := range c.path {
		v = v.Get(key)
	}
	return v
}

// Args returns the arguments. If they are not JSON within the limits, it returns their text and the reason.
func (c Call) Args(limits jsonval.Limits) (*jsonval.Value, error) {
	v := c.written()
	switch {
	case c.form == asText:
		return jsonval.NewObject(jsonval.Field("input", v)), nil
	case c.form == asMembers:
		return jsonval.NewObject(slices.DeleteFunc(slices.Clone(v.Members()), func(m jsonval.Member) bool { return slices.Contains(namingMembers, m.Key) })...), nil
	case !present(v), v.Kind() == jsonval.String && strings.TrimSpace(v.Text()) == "":
		return jsonval.NewObject(), nil
	case v.Kind() != jsonval.String:
		return v, nil
	}
	args, err := jsonval.Parse([]byte(v.Text()), limits)
	if err != nil {
		return v, err
	}
	return args, nil
}

// with returns the call's item with other arguments, if there are any.
func (c Call) with(args *jsonval.Value) *jsonval.Value {
	switch {
	case args == nil:
		return c.item
	case c.form == asText:
		args = args.Get("input")
	case c.form == asMembers:
		naming := slices.DeleteFunc(slices.Clone(c.item.Members()), func(m jsonval.Member) bool { return !slices.Contains(namingMembers, m.Key) })
		return jsonval.NewObject(append(naming, args.Members()...)...)
	case c.written().Kind() == jsonval.String:
		args = text(args.String())
	}
	return c.item.WithPath(args, c.path...)
}

// arrange returns what goes in the places of some calls: first the refusals,
// since providers want nothing between a call and its result, then the calls that pass.
func arrange(calls []Call, rulings []Ruling, refusal func(Call, string) *jsonval.Value) (items []*jsonval.Value, passed int) {
	var passing []*jsonval.Value
	for i, c := range calls {
		if r := rulings[i]; r.Refusal != "" {
			items = append(items, refusal(c, r.Refusal))
		} else {
			passing = append(passing, c.with(r.Args))
		}
	}
	return append(items, passing...), len(passing)
}

// callsIn lists the calls among some items.
func callsIn(items *jsonval.Value, read func(*jsonval.Value) (Call, bool)) (calls []Call) {
	for _, item := range items.Elems() {
		if c, ok := read(item); ok {
			calls = append(calls, c)
		}
	}
	return calls
}

// replaceCalls puts arranged items in the places of the calls in the list under key.
func replaceCalls(answer *jsonval.Value, key string, read func(*jsonval.Value) (Call, bool), items []*jsonval.Value) *jsonval.Value {
	return mapList(answer, key, func(_ int, item *jsonval.Value) *jsonval.Value {
		if _, ok := read(item); ok {
			item, items = items[0], items[1:]
		}
		return item
	})
}
