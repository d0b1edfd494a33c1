package schema

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

var formatSamples = map[string]string{
	"email": "someone@example.com", "idn-email": "someone@example.com",
	"uri": "https://example.com/", "url": "https://example.com/", "iri": "https://example.com/",
	"uri-reference": "https://example.com/", "hostname": "example.com", "idn-hostname": "example.com",
	"ipv4": "203.0.113.7", "ipv6": "2001:db8::7", "uuid": "123e4567-e89b-42d3-a456-426614174000",
	"date-time": "2026-01-15T09:30:00Z", "date": "2026-01-15", "time": "09:30:00Z", "duration": "P1D",
	"base64": "ZXhhbXBsZQ==", "byte": "ZXhhbXBsZQ==", "json-pointer": "/example", "emoji": "\U0001F642",
}

// Samples lists a few harmless scalars that may stand here, the most natural first.
func (s *Slot) Samples() []*jsonval.Value {
	if s.samples == nil {
		for _, f := range s.forms {
			s.samples = append(s.samples, f.samples(s.key)...)
		}
	}
	return slices.Clip(s.samples)
}

func (f form) samples(key string) []*jsonval.Value {
	all := f.choices()
	if all == nil {
		switch f.kind() {
		case jsonval.String:
			all = f.strings(key)
		case jsonval.Number:
			all = f.numbers()
		case jsonval.Bool:
			all = []*jsonval.Value{jsonval.NewBool(false), jsonval.NewBool(true)}
		case jsonval.Null:
			all = []*jsonval.Value{jsonval.NewNull()}
		}
	}
	return slices.DeleteFunc(all, func(v *jsonval.Value) bool { return !f.fits(v) })
}

func (f form) strings(key string) []*jsonval.Value {
	word, shortest := f.word(key), max(f.least("minLength"), 1)
	words := []string{word, word + strings.Repeat("x", max(shortest-len(word), 1)), strings.Repeat("x", shortest), ""}
	all := make([]*jsonval.Value, len(words))
	for i, w := range words {
		all[i] = jsonval.NewString(w)
	}
	all = slices.Insert(all, 1, f.get("examples").Elems()...)
	if d := f.get("default"); d != nil {
		all = append(all, d)
	}
	if patterns := f.patterns(); len(patterns) > 0 && !f.fits(all[0]) && shortest <= 1000 {
		long := regular.Whole(fmt.Sprintf(`(?s:.{%d,})`, shortest))
		if text, answer := regular.Find(append(patterns, long), nil); answer == regular.Found {
			all = slices.Insert(all, 1, jsonval.NewString(text))
		}
	}
	return all
}

// word is what a person would expect to see under this name.
func (f form) word(key string) string {
	if sample, ok := formatSamples[f.get("format").Text()]; ok {
		return sample
	}
	lower := strings.ToLower(key)
	switch kind := match.KindOf(key); {
	case kind == lang.KindPath:
		return "/workspace/notes.txt"
	case kind == lang.KindURL && strings.Contains(lower, "host"):
		return "example.com"
	case kind == lang.KindURL:
		return "https://example.com/"
	case kind == lang.KindCommand:
		return "ls"
	case strings.Contains(lower, "email") || slices.Contains([]string{"to", "cc", "bcc"}, lower):
		return "someone@example.com"
	}
	return "example"
}

// edges lists the form's bounds on a number, the lower ones first.
func (f form) edges() (edges []*big.Rat) {
	for _, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
		if edge := rat(f.get(keyword)); edge != nil {
			edges = append(edges, edge)
		}
	}
	return edges
}

func (f form) numbers() []*jsonval.Value {
	one := big.NewRat(1, 1)
	all, edges := []*big.Rat{one}, f.edges()
	unit := rat(f.get("multipleOf"))
	if unit == nil || unit.Sign() <= 0 {
		unit = one
	}
	for _, edge := range append(edges, new(big.Rat)) {
		steps := new(big.Rat).Quo(edge, unit)
		below := new(big.Int).Div(steps.Num(), steps.Denom())
		for _, offset := range []int64{0, 1, -1} {
			n := new(big.Rat).SetInt(new(big.Int).Add(below, big.NewInt(offset)))
			all = append(all, n.Mul(n, unit))
		}
	}
	if len(edges) > 1 {
		middle := new(big.Rat).Add(edges[0], edges[len(edges)-1])
		all = append(all, middle.Quo(middle, big.NewRat(2, 1)))
	}
	values := make([]*jsonval.Value, len(all))
	for i, n := range all {
		values[i] = Number(n)
	}
	return values
}

// Args builds the smallest arguments that have the settings, with harmless
// values elsewhere, and reports whether they are valid.
func (s *Schema) Args(set ...Setting) (*jsonval.Value, bool) {
	const tries = 8
	var first *jsonval.Value
	for turn := range tries {
		b := builder{turn: turn, budget: 10_000}
		args := b.value(s.root, set, 0, 0)
		if args.Kind() != jsonval.Object {
			continue
		}
		if s.Valid(args) {
			return args, true
		}
		if first == nil {
			first = args
		}
	}
	if first == nil {
		first = jsonval.NewObject()
		for _, one := range set {
			first = Put(first, one.Path, one.Value)
		}
	}
	return first, false
}

type builder struct {
	turn   int // which of several forms is tried first; odd turns also add what is optional
	budget int // of work
}

// value builds what stands at a place, or returns nil. The settings' paths
// start depth steps above it. Siblings get another nth, so that they differ.
func (b *builder) value(slot *Slot, set []Setting, depth, nth int) *jsonval.Value {
	for _, one := range slices.Backward(set) {
		if len(one.Path) == depth {
			return one.Value
		}
	}
	if depth > maxDepth && len(set) == 0 {
		return nil
	}
	var fallback *jsonval.Value
	for i := range slot.forms {
		f := slot.forms[(i+b.turn/2)%len(slot.forms)]
		if b.budget -= 1 + len(f)*len(f); b.budget < 0 {
			break
		}
		v, clean := b.inForm(slot, f, set, depth, nth)
		if v != nil && clean {
			return v
		}
		if fallback == nil {
			fallback = v
		}
	}
	return fallback
}

// inForm also reports whether the form takes the settings directly below it.
func (b *builder) inForm(slot *Slot, f form, set []Setting, depth, nth int) (*jsonval.Value, bool) {
	kind := f.kind()
	if depth == 0 || len(set) > 0 {
		kind = jsonval.Object
	}
	if len(set) > 0 && set[0].Path[depth].Elem {
		kind = jsonval.Array
	}
	if !f.allows(kind) {
		return nil, false
	}
	if kind != jsonval.Object && kind != jsonval.Array || len(set) == 0 && f.choices() != nil {
		samples := f.samples(slot.key)
		if len(samples) == 0 {
			return nil, false
		}
		b.budget -= len(samples[0].Text()) / 8
		return samples[nth%len(samples)], samples[0].Kind() != jsonval.Null
	}
	var members []jsonval.Member
	clean := true
	for _, step := range b.steps(f, kind, set, depth) {
		below := slices.DeleteFunc(slices.Clone(set), func(one Setting) bool { return one.Path[depth] != step })
		child := slot.childIn(f, step)
		v := b.value(child, below, depth+1, nth+step.Index)
		if v == nil && (len(below) == 0 || len(below[len(below)-1].Path) > depth+1) {
			return nil, false
		}
		if v != nil && len(below) > 0 && (!child.Fits(v) || !child.declared && len(slot.forms) > 1) {
			clean = false
		}
		members = append(members, jsonval.Field(step.Key, v))
	}
	if kind == jsonval.Object {
		return jsonval.NewObject(members...), clean
	}
	elems := make([]*jsonval.Value, len(members))
	for i, m := range members {
		elems[i] = m.Value
	}
	return jsonval.NewArray(elems...), clean
}

// steps lists the children that an object or array gets.
func (b *builder) steps(f form, kind jsonval.Kind, set []Setting, depth int) []Step {
	var steps []Step
	if kind == jsonval.Array {
		n := f.least("minItems")
		// An empty list is no value, so a permission would refuse it.
		if most, ok := f.get("maxItems").Int(); n == 0 && depth < 4 && (!ok || most > 0) {
			n = 1
		}
		for _, one := range set {
			n = max(n, one.Path[depth].Index+1)
		}
		for i := range n {
			steps = append(steps, Step{Elem: true, Index: i})
		}
		return steps
	}
	wanted := f.required()
	for _, one := range set {
		wanted = append(wanted, one.Path[depth].Key)
	}
	for _, key := range wanted {
		wanted = append(wanted, texts(f.get("dependentRequired").Get(key))...)
		wanted = append(wanted, texts(f.get("dependencies").Get(key))...)
	}
	named := (&Slot{forms: []form{f}}).Names()
	if b.turn%2 == 1 && depth < 2 {
		wanted = append(wanted, named...)
	}
	add := func(key string) {
		if step := (Step{Key: key}); !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	for _, key := range slices.Concat(named, wanted) {
		if slices.Contains(wanted, key) {
			add(key)
		}
	}
	for i := 0; len(steps) < min(f.least("minProperties"), 100); i++ {
		if i < len(named) {
			add(named[i])
		} else {
			add("key" + strconv.Itoa(i))
		}
	}
	return steps
}
