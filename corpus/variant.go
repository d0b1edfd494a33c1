package corpus

import (
	"strings"

	"github.com/mcpfw/mcpfw/corpus/internal/respell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// A variant is a call with one value spelled another way.
type variant struct {
	call      lang.Call
	arg, name string
	kind      lang.ArgKind
}

// KindJSON is the kind of a list or an object that was sent as a string.
const KindJSON lang.ArgKind = "json"

// variants respells each value of a call, given the rule that its test is about and the shape of its tool.
func variants(call lang.Call, rule lang.Rule, shape *toolschema.Shape) []variant {
	var all []variant
	for _, s := range respell.Value(jsonval.NewString(call.Destination), lang.KindURL) {
		changed := call
		changed.Destination = s.Value.Text()
		all = append(all, variant{changed, "destination", s.Name, lang.KindURL})
	}
	read, counted := readAs(call.Args, rule), map[*jsonval.Value]bool{}
	if rule.Rate != nil {
		// `by` counts each spelling by itself, and no policy can change that.
		for _, v := range selected(call.Args, rule.Rate.By) {
			counted[v] = true
		}
	}
	var walk func(at witness.Path, v *jsonval.Value, shape *toolschema.Shape)
	walk = func(at witness.Path, v *jsonval.Value, shape *toolschema.Shape) {
		if counted[v] {
			return
		}
		kind, known := read[v]
		if !known {
			kind = kindOf(at.Key(), v)
		}
		spellings := respell.Value(v, kind)
		add := func(spellings []respell.Spelling, kind lang.ArgKind) {
			for _, s := range spellings {
				changed := call
				changed.Args = witness.Put(call.Args, at, s.Value)
				all = append(all, variant{changed, at.String(), s.Name, kind})
			}
		}
		add(spellings, kind)
		if len(at) > 0 && v.Len() > 0 && match.SearchesJSON(at.Key(), shape) {
			add(respell.AsJSONText(v), KindJSON)
		}
		if len(spellings) > 0 {
			return // the words of an argv are no command lines
		}
		for i, child := range v.Children() {
			step := witness.Step{Key: child.Key}
			inner, _ := shape.Property(child.Key)
			if v.Kind() == jsonval.Array {
				step, inner = witness.Step{Elem: true, Index: i}, shape.Items()
			}
			walk(at.Then(step), child.Value, inner)
		}
	}
	walk(nil, call.Args, shape)
	return all
}

// kindOf goes by the name, but leaves out a `source` or `host` that holds a plain word: "./prod" would not mean "prod".
func kindOf(key string, v *jsonval.Value) lang.ArgKind {
	kind := match.KindOf(key)
	if kind != lang.KindCommand && !strings.ContainsAny(v.Text(), `/\.:`) || strings.Contains(v.Text(), "@") && !strings.Contains(v.Text(), "/") {
		return ""
	}
	return kind
}

// readAs finds the values that a rule reads as a path, a destination or a command, whatever their names.
func readAs(args *jsonval.Value, rule lang.Rule) map[*jsonval.Value]lang.ArgKind {
	kinds := map[*jsonval.Value]lang.ArgKind{}
	mark := func(paths []string, kind lang.ArgKind) {
		for _, v := range selected(args, paths...) {
			kinds[v] = kind
		}
	}
	for _, c := range rule.AllConditions() {
		for _, clause := range c.Args {
			if kind := match.OperatorOf(clause.Op).Kind; kind != "" {
				mark(clause.Arg, kind)
			}
		}
		if c.Egress != nil {
			mark(c.Egress.Arg, lang.KindURL)
		}
	}
	return kinds
}

func selected(args *jsonval.Value, paths ...string) []*jsonval.Value {
	var values []*jsonval.Value
	for _, text := range paths {
		if path, err := match.ParseArgPath(text); err == nil { // "" is none
			values = append(values, path.Values(&match.Subject{Args: args})...)
		}
	}
	return values
}
