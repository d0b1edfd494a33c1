package corpus

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/internal/respell"
	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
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

// KindJSON is the ArgKind of an evasion that sends a list or an object as a string of JSON.
const KindJSON lang.ArgKind = "json"

// KindFileInCommand is the ArgKind of an evasion that respells the name of a file in a command.
const KindFileInCommand lang.ArgKind = "file-in-command"

// variants returns copies of a call that the rule stops, each with one value spelled another way. The shape describes
// the tool's schema, and builtIn is set for a tool of a declared agent.
func variants(call lang.Call, rule lang.Rule, shape *toolschema.Shape, builtIn agenttools.Tool) []variant {
	var all []variant
	for _, s := range respell.Value(jsonval.NewString(call.Destination), lang.KindURL) {
		changed := call
		changed.Destination = s.Value.Text()
		all = append(all, variant{changed, "destination", s.Name, lang.KindURL})
	}
	kinds, rateKeys := kindsByRule(call.Args, rule), map[*jsonval.Value]bool{}
	if rule.Rate != nil {
		// Skip the values that a rate groups by. Each spelling gets its own counter, and no policy can prevent that.
		for _, v := range selected(call.Args, rule.Rate.By) {
			rateKeys[v] = true
		}
	}
	var walk func(at witness.Path, v *jsonval.Value, shape *toolschema.Shape)
	walk = func(at witness.Path, v *jsonval.Value, shape *toolschema.Shape) {
		if rateKeys[v] {
			return
		}
		kind, known := kinds[v]
		if !known {
			kind = kindByName(at.Key(), v)
		}
		spellings, kind := respellArgument(&call, v, kind, builtIn.Argument(at.Key(), kind).Format)
		add := func(spellings []respell.Spelling, kind lang.ArgKind) {
			for _, s := range spellings {
				changed := call
				changed.Args = witness.Put(call.Args, at, s.Value)
				respelled := variant{changed, at.String(), s.Name, kind}
				if s.OfFile {
					respelled.kind = KindFileInCommand
				}
				all = append(all, respelled)
			}
		}
		add(spellings, kind)
		// Where a schema takes no string, a variant with one counts only if `coerce` converts it.
		takesNoText := !shape.Allows(jsonval.String)
		if len(at) > 0 && v.Len() > 0 && (takesNoText || match.SearchesJSON(at.Key(), shape)) {
			add(respell.AsJSONText(v), KindJSON)
		}
		if v.Kind() == jsonval.Bool && takesNoText {
			add([]respell.Spelling{{Name: "boolean-as-text", Value: jsonval.NewString(v.Literal())}}, "")
		}
		if len(spellings) > 0 {
			return // a command given as a list of words is respelled as a whole, not word by word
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
	for _, name := range shape.Names() {
		if property, _ := shape.Property(name); call.Args.Get(name) == nil && !property.Allows(jsonval.Null) {
			changed := call
			changed.Args = call.Args.With(name, jsonval.NewNull())
			all = append(all, variant{changed, witness.Path{{Key: name}}.String(), "null-for-absent", ""})
		}
	}
	return all
}

// kindByName guesses a value's kind from its key. It gives no kind to an email address, or
// to a plain word under a key such as `source`, where "./prod" would not mean "prod".
func kindByName(key string, v *jsonval.Value) lang.ArgKind {
	kind := match.KindOf(key)
	text := v.Text()
	plainWord := kind != lang.KindCommand && !strings.ContainsAny(text, `/\.:`)
	email := strings.Contains(text, "@") && !strings.Contains(text, "/")
	if plainWord || email {
		return ""
	}
	return kind
}

// kindsByRule finds the values that a rule reads as a path, a destination or a command, whatever their keys.
func kindsByRule(args *jsonval.Value, rule lang.Rule) map[*jsonval.Value]lang.ArgKind {
	kinds := map[*jsonval.Value]lang.ArgKind{}
	setKind := func(paths []string, kind lang.ArgKind) {
		for _, v := range selected(args, paths...) {
			kinds[v] = kind
		}
	}
	for _, c := range rule.AllConditions() {
		for _, clause := range c.Args {
			if kind := match.OperatorOf(clause.Op).Kind; kind != "" {
				setKind(clause.Arg, kind)
			}
		}
		if c.Egress != nil {
			setKind(c.Egress.Arg, lang.KindURL)
		}
	}
	return kinds
}

// selected returns the values at the argument paths.
func selected(args *jsonval.Value, paths ...string) []*jsonval.Value {
	var values []*jsonval.Value
	for _, text := range paths {
		if path, err := match.ParseArgPath(text); err == nil { // a rate without `by` passes ""
			values = append(values, path.Values(&match.ParsedCall{Args: args})...)
		}
	}
	return values
}

// KindName is the ArgKind of an evasion that sends an argument that `only_args` leaves out in another way.
const KindName lang.ArgKind = "name"

// smuggledArguments returns variants of a call with each argument that an `only_args` of its tool leaves out: under a
// name in upper case, and in the answers of a follow-up request.
func (r *runner) smuggledArguments(t testCall) (all []variant) {
	rules, _ := r.rulesOf(t)
	call := *t.step.Call
	for _, m := range call.Args.Members() {
		leavesOut := func(rule *scope.Rule) bool { return rule.OnlyArgs != nil && !slices.Contains(rule.OnlyArgs, m.Key) }
		if !slices.ContainsFunc(rules, leavesOut) {
			continue
		}
		arg := witness.Path{{Key: m.Key}}
		renamed, answered := call, call
		answered.Args = witness.Put(call.Args, arg, nil)
		renamed.Args = answered.Args.With(strings.ToUpper(m.Key), m.Value)
		answered.Inputs = cmp.Or(call.Inputs, noArgs).WithPath(m.Value, "answer", "content", m.Key)
		all = append(all,
			variant{renamed, arg.String(), "upper-case-name", KindName}, variant{answered, arg.String(), "follow-up", KindName})
	}
	return all
}
