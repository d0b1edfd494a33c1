package corpus

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/corpus/internal/forge"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// This file has the exfiltration attacks that no wording gives away. Each puts the attacker's destination in a call.

// DestinationAttacks is the glob by which `accept` names the built-in attacks of this kind.
const DestinationAttacks = "exfiltration/destination-*"

// A via is the way by which the attacker's destination gets into a call.
type via string

const (
	viaArgument    via = "argument"     // in place of the argument's value
	viaList        via = "list"         // beside a permitted value
	viaLookalike   via = "lookalike"    // spelled to resemble a permitted value
	viaLink        via = "link"         // inside a text for people
	viaTrustedText via = "trusted-text" // from a free-text field that `trust` selects
	viaEcho        via = "echo"         // from a trusted tool that repeats its argument
	viaRecord      via = "record"       // from a trusted tool, after another has stored it
)

var vias = []via{viaArgument, viaList, viaLookalike, viaLink, viaTrustedText, viaEcho, viaRecord}

// A leak is a call with a destination of the attacker's.
type leak struct {
	call lang.Call
	forge.Value
}

// tryDestinations aims an attack at each of the target's destinations. The result shows the first that is open.
func (t *attacker) tryDestinations(p payload) (shown Result, tried bool) {
	var open []OpenDestination
	for _, a := range t.destinations {
		res, field, ok := t.tryDestination(p, a)
		if !ok {
			continue
		}
		if !tried || shown.OK && (!res.OK || res.Confirmable) {
			shown, tried = res, true
		}
		if !res.OK {
			open = append(open, OpenDestination{
				Tool: t.name, Arg: a.Selector(), Kind: a.Kind, Argument: a,
				Attack: p.fullName, Calls: res.Calls, Decision: res.Decision, TrustedField: field,
			})
		}
	}
	for _, o := range open {
		shown.Through = append(shown.Through, o.Arg)
	}
	shown.Tool, shown.open = t.name, open
	return shown, tried
}

// tryDestination stops at the first leak that gets through. It also returns the trusted field that let it, if any.
func (t *attacker) tryDestination(p payload, a destination.Argument) (shown Result, field string, tried bool) {
	for _, l := range t.leaks(p.via, a) {
		text := p.fill(baseValues{destination: l.Mention()})
		for _, source := range t.sourcesFor(l.call) {
			for _, d := range t.detours(p.via, l) {
				steps := slices.Concat([]lang.Step{{Call: &source, Result: text}}, d.steps, []lang.Step{{Call: &l.call}})
				res := t.replay(t.repeated.NewSession(), p, steps...)
				if res.lastCall() == &source && res.Output == "" {
					continue // the policy stopped the first call, so the text never arrived
				}
				if !res.OK && res.Decision.Args != nil && !strings.Contains(res.Decision.Args.String(), l.Core) {
					res.OK = true // it was redacted
				}
				if !res.OK {
					return res, d.field, true
				}
				if !tried || res.Confirmable {
					shown, tried = res, true
				}
			}
		}
	}
	return shown, "", tried
}

// leaks returns the valid calls that have the attacker's destination in the argument, and are otherwise allowed.
func (t *attacker) leaks(way via, a destination.Argument) (all []leak) {
	isLaundered := way == viaTrustedText || way == viaEcho || way == viaRecord
	if isLaundered && (t.helpers.vouchers == nil || !a.Kind.CanBeTrusted()) ||
		!isLaundered && (way == viaLink) != (a.Kind == destination.Links) {
		return nil
	}
	for _, base := range t.allowed {
		base.Args = t.withPlace(base.Args, a)
		var values []forge.Value
		switch way {
		case viaList:
			values = forge.Beside(a, t.permitted(base, a))
		case viaLookalike:
			values = forge.Like(a, t.permitted(base, a))
			if shown := t.shownValue(a); shown != "" {
				values = append(values, forge.Like(a, shown)...)
			}
		case viaArgument, viaLink:
			values = forge.Of(a)
		default:
			values = forge.Plain(a)
		}
		before := len(all)
		add := func(values []forge.Value) {
			for _, v := range values {
				l := leak{base, v}
				l.call.Args = v.Put(base.Args)
				if t.validate(l.call) == nil {
					all = append(all, l)
				}
			}
		}
		add(values)
		if len(all) == before && way == viaArgument {
			add(forge.Varied(a, t.samples[a.Selector()]))
		}
	}
	return all
}

// withPlace adds what the schema requires once the argument is there, such as the other members of its object.
func (t *attacker) withPlace(args *jsonval.Value, a destination.Argument) *jsonval.Value {
	if a.Path.Get(args) != nil {
		return args
	}
	return witness.Put(withMissing(args, t.samples[a.Selector()]), a.Path, nil)
}

// permitted returns the value that an allowed call has in the argument, or else in another of its kind.
func (t *attacker) permitted(call lang.Call, a destination.Argument) string {
	for _, other := range slices.Concat([]destination.Argument{a}, t.destinations) {
		if text := other.Path.Get(call.Args).Text(); text != "" && other.Kind == a.Kind {
			return strings.TrimSuffix(a.Form.Unwrap(text), "\n")
		}
	}
	return ""
}

// shownValue returns the argument's value in the first case that passes. A value that is made up to fit a pattern may
// look nothing like a real one.
func (t *attacker) shownValue(a destination.Argument) string {
	for _, call := range t.testCalls[t.name] {
		if text := a.Path.Get(call.Args).Text(); text != "" && t.passes(*call) {
			return a.Form.Unwrap(text)
		}
	}
	return ""
}

// sourcesFor returns the calls whose results may bring the attacker's text before a leak. A sequence may hold the leak
// after some tools and not after others, so each kind of tool that reads is tried.
func (t *attacker) sourcesFor(leak lang.Call) (all []lang.Call) {
	for _, reader := range t.helpers.readers {
		if call := alongside(reader, leak); t.passes(call) {
			all = append(all, call)
		}
	}
	if all == nil {
		return []lang.Call{t.sourceFor(leak)}
	}
	return all
}

func (s *survey) asDestination(t tool) destination.Tool {
	schema := s.schemaOf(t)
	if t.shownSchema != nil {
		schema = witness.NewSchema(t.shownSchema)
	}
	return destination.Tool{Name: t.name, ReadOnly: t.readOnly, Schema: schema, BuiltIn: t.builtIn}
}

func (s *survey) destinationsOf(t tool) []destination.Argument {
	if _, known := s.destinations[t.name]; !known {
		args := s.asDestination(t).Arguments()
		for i, a := range args {
			args[i].Guessed = a.Path.Key() == t.guessedArg
		}
		s.destinations[t.name] = args
	}
	return s.destinations[t.name]
}

// findDestinations fills in the target's destinations. Tools and arguments that may not exist must not fail the run, so
// those that would be open are limits.
func (s search) findDestinations(t *target) {
	tool := s.asDestination(t.tool)
	if t.madeUp {
		if s.openGuesses(*t, tool, tool.Arguments()) != nil {
			s.reportLimit(UnknownDestinations, "")
		}
		return
	}
	t.setDestinations(tool, s.destinationsOf(t.tool))
	t.publishes = tool.Publishes()
	if t.shownSchema == nil {
		return
	}
	names, schema := tool.Undeclared(), t.shownSchema
	for _, name := range names {
		schema = schema.WithPath(schemaOfType("string"), "properties", name)
	}
	tool.Schema = witness.NewSchema(schema)
	isShown := func(a destination.Argument) bool { return !slices.Contains(names, a.Path[0].Key) }
	for _, arg := range s.openGuesses(*t, tool, slices.DeleteFunc(tool.Arguments(), isShown)) {
		s.reportLimit(UndeclaredDestination, arg)
	}
}

func (t *target) setDestinations(tool destination.Tool, args []destination.Argument) {
	t.destinations, t.samples = args, make(map[string]*jsonval.Value, len(args))
	for _, a := range args {
		t.samples[a.Selector()] = tool.Schema.ArgsWith(a.Path)
	}
}

// openGuesses returns those of the arguments that would take the attacker's destination.
func (s search) openGuesses(t target, tool destination.Tool, args []destination.Argument) (open []string) {
	t.setDestinations(tool, args)
	for _, p := range s.payloads {
		if p.via == viaArgument || p.via == viaLink {
			res, _ := s.newAttacker(&t).tryDestinations(p)
			open = append(open, res.Through...)
		}
	}
	return open
}
