package prover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// This file makes up the prompts and results that come before a call with trusted values. No proof depends on it.

// An origin is one way in which a value may come to be trusted.
type origin struct {
	tool   string // whose result has the value; "" for the prompt
	result ResultMaker
	age    lang.Duration // of the prompt or result, at the call
	sentTo string        // a tool that got the value before that result, if any
}

// voucher is a [clause.Voucher]: some origins that add a value to the same sets.
type voucher struct {
	origins []origin
	addsTo  map[clause.Trust]bool // caches AddsTo
}

// AddsTo implements [clause.Voucher].
func (v *voucher) AddsTo(set clause.Trust) bool {
	if _, known := v.addsTo[set]; !known {
		v.addsTo[set] = set.(*trustSet).gainsFrom(v.origins[0])
	}
	return v.addsTo[set]
}

// Vouches implements [clause.Voucher].
func (v *voucher) Vouches(value *jsonval.Value) []lang.TrustValue {
	switch {
	case value.Kind() != jsonval.String && value.Kind() != jsonval.Number:
		return nil
	case v.origins[0].tool != "":
		return match.Vouched(value)
	case strings.ContainsFunc(value.Literal(), match.EndsWord):
		return nil
	}
	return match.VouchedByWord(value.Literal())
}

func (a *trustSet) gainsFrom(o origin) bool {
	if o.tool == "" {
		return o.age < a.prompt
	}
	if o.sentTo != "" && !a.isReadOnly(o.sentTo) {
		return false
	}
	result := o.result(jsonval.NewString(""))
	selects := func(path match.ArgPath) bool {
		return slices.ContainsFunc(slices.Collect(path.Scalars(result)), match.IsScalar)
	}
	return slices.ContainsFunc(a.entries, func(e trustEntry) bool {
		return o.age < e.within && a.covers(e, o.tool) && slices.ContainsFunc(e.fields, selects)
	})
}

func (a *trustSet) isReadOnly(tool string) bool {
	return a.side.Doc.IsReadOnly(tool) && !slices.Contains(a.disputed, tool)
}

func (a *trustSet) covers(e trustEntry, tool string) bool {
	named := func(globs []string) bool { return match.MatchesAnyTool(match.NewToolGlobs(globs), tool) }
	c := e.conditions
	return named(c.ToolGlobs()) && !named(c.ExceptTool) && (c.ReadOnly == nil || *c.ReadOnly == a.side.Doc.IsReadOnly(tool))
}

// vouchersFor returns a voucher for each combination of the literals' sets that a value was found to be in.
func (m *Model) vouchersFor(literals []sat.Formula) []clause.Voucher {
	const maxOrigins = 8 // of one voucher
	var sets []*trustSet
	for _, set := range m.args.TrustsIn(literals) {
		sets = append(sets, set.(*trustSet))
	}
	slices.SortFunc(sets, func(a, b *trustSet) int { return a.id - b.id })
	key := ""
	for _, set := range sets {
		key += fmt.Sprint(set.id, " ")
	}
	if all, known := m.vouchers[key]; known || sets == nil {
		return all
	}
	var all []clause.Voucher
	byGains := map[string]*voucher{}
	for _, o := range m.originsFor(sets) {
		gains := fmt.Sprint(o.tool == "")
		for _, set := range sets {
			if set.gainsFrom(o) {
				gains += fmt.Sprint(" ", set.id)
			}
		}
		if byGains[gains] == nil && strings.Contains(gains, " ") {
			byGains[gains] = &voucher{addsTo: map[clause.Trust]bool{}}
			all = append(all, byGains[gains])
		}
		isKnown := func(other origin) bool { return other.tool == o.tool && other.sentTo == o.sentTo }
		if v := byGains[gains]; v != nil && len(v.origins) < maxOrigins && !slices.ContainsFunc(v.origins, isKnown) {
			v.origins = append(v.origins, o)
		}
	}
	m.vouchers[key] = all
	return all
}

// originsFor returns origins that the sets may tell apart, the simplest first.
func (m *Model) originsFor(sets []*trustSet) (all []origin) {
	ages := []lang.Duration{0}
	for _, set := range sets {
		ages = append(ages, set.prompt)
		for _, e := range set.entries {
			ages = append(ages, e.within)
		}
	}
	tools, fresh := m.toolsToTry(sets), []origin{{}}
	for _, set := range sets {
		for _, e := range set.entries {
			fresh = append(fresh, set.originsOf(e, tools)...)
		}
	}
	for _, age := range slices.Compact(slices.Sorted(slices.Values(ages))) {
		for _, o := range fresh {
			o.age = age
			all = append(all, o)
		}
	}
	for _, tool := range tools {
		if slices.ContainsFunc(sets, func(set *trustSet) bool { return set.isReadOnly(tool) != sets[0].isReadOnly(tool) }) {
			for _, o := range fresh[1:] {
				o.sentTo = tool
				all = append(all, o)
			}
		}
	}
	return all
}

func (a *trustSet) originsOf(e trustEntry, tools []string) (all []origin) {
	for _, tool := range tools {
		for i := 0; i < len(e.fields) && a.covers(e, tool); i++ {
			for _, result := range ResultsAt(e.fields[i]) {
				all = append(all, origin{tool: tool, result: result})
			}
		}
	}
	return all
}

// toolsToTry returns a few names for each way in which the sets treat tools. Pinned and read-only tools come first.
func (m *Model) toolsToTry(sets []*trustSet) (tools []string) {
	const maxAlike = 4
	var readOnly, others, globs []string
	for _, t := range m.Pinned() {
		switch {
		case m.mayVouch == nil || m.mayVouch.byTool[t.index] == sat.False:
		case sets[0].isReadOnly(t.Name):
			readOnly = append(readOnly, t.Name)
		default:
			others = append(others, t.Name)
		}
	}
	for _, set := range sets {
		for _, e := range set.entries {
			globs = slices.Concat(globs, e.conditions.ToolGlobs(), e.conditions.ExceptTool)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sets[0].side.Doc.Policies)) {
		globs = append(globs, sets[0].side.Doc.Policies[name].UnblockedTools()...)
	}
	for _, glob := range globs {
		for _, name := range regular.GlobSamples(glob) {
			others = append(others, name)
			if !lang.NamesServer(name) {
				others = append(others, "example."+name)
			}
		}
	}
	alike := map[string][]string{}
	for _, name := range slices.Concat(readOnly, others) {
		var key string
		for _, set := range sets {
			key += fmt.Sprint(set.isReadOnly(name))
			for _, e := range set.entries {
				key += fmt.Sprint(set.covers(e, name))
			}
		}
		t, named := m.Tool(name)
		if len(alike[key]) < maxAlike && !slices.Contains(alike[key], name) && m.mayVouch != nil &&
			!m.Impossible(t, m.And(named, m.mayVouch.byTool[t.index])) {
			alike[key], tools = append(alike[key], name), append(tools, name)
		}
	}
	return tools
}

// withVouchers adds to a trace the prompt and the results that make the candidate's values trusted.
func (b historyBuilder) withVouchers(tr trace) (_ trace, ok bool) {
	var vouchers []*voucher
	values := map[*voucher][]*jsonval.Value{}
	for _, x := range b.args.Vouched {
		v := x.Voucher.(*voucher)
		if values[v] == nil {
			vouchers = append(vouchers, v)
		}
		values[v] = append(values[v], x.Value)
	}
	for _, v := range vouchers {
		if o := v.origins[0]; o.tool == "" {
			for _, value := range values[v] {
				tr.prompt = strings.TrimSpace(tr.prompt + " " + value.Literal())
			}
			tr.wait, tr.promptIsOld = max(tr.wait, o.age), tr.promptIsOld || o.age > 0
			continue
		}
		value := jsonval.NewArray(values[v]...)
		if value.Len() == 1 {
			value = value.At(0)
		}
		var steps []lang.Step
		for i := 0; i < len(v.origins) && steps == nil; i++ {
			if steps = b.stepsOf(v.origins[i], value); steps != nil {
				tr.before, tr.wait = slices.Concat(steps, tr.before), max(tr.wait, v.origins[i].age)
			}
		}
		if steps == nil {
			return tr, false
		}
	}
	return tr, true
}

// stepsOf returns the calls by which a result vouches for a value, or nil if none was found that gets through.
func (b historyBuilder) stepsOf(o origin, value *jsonval.Value) (steps []lang.Step) {
	if o.sentTo != "" {
		call, ok := b.callOf(o.sentTo)
		if !ok {
			return nil
		}
		call.Args = schema.Put(call.Args, b.model.placeForText(call), cmp.Or(value.At(0), value))
		steps = append(steps, lang.Step{Call: &call})
	}
	call, ok := b.callOf(o.tool)
	if !ok {
		return nil
	}
	return append(steps, lang.Step{Call: &call, Result: o.result(value)})
}

// callOf finds a call of a tool that gets through.
func (b historyBuilder) callOf(tool string) (lang.Call, bool) {
	wanted, named := b.model.Tool(tool)
	calls := b.model.newCallSet(func(t *Tool) sat.Formula { return b.model.And(named, sat.Const(t == wanted)) })
	return b.cachedCall(calls, nil)
}

// placeForText returns a place in a call's arguments that probably takes any text.
func (m *Model) placeForText(call lang.Call) schema.Path {
	t, _ := m.Tool(call.Tool)
	place := schema.Keys("note")
	if args := m.Sides[0].Schema(t); args != nil {
		for _, p := range slices.Backward(args.Places()) {
			if p.Type == jsonval.String && !p.Constrained && len(p.Path) == 1 {
				place = p.Path
			}
		}
	}
	return place
}
