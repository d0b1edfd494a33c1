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

// Samples returns a few harmless scalars that are valid here, the most natural first.
func (n *Node) Samples() []*jsonval.Value {
	if n.samples == nil {
		for _, alt := range n.alternatives {
			n.samples = append(n.samples, alt.samples(n.key)...)
		}
	}
	return slices.Clip(n.samples)
}

func (alt alternative) samples(key string) []*jsonval.Value {
	all := alt.enum()
	if all == nil {
		switch alt.preferredKind() {
		case jsonval.String:
			all = alt.stringSamples(key)
		case jsonval.Number:
			all = alt.numberSamples()
		case jsonval.Bool:
			all = []*jsonval.Value{jsonval.NewBool(false), jsonval.NewBool(true)}
		case jsonval.Null:
			all = []*jsonval.Value{jsonval.NewNull()}
		}
	}
	return slices.DeleteFunc(all, func(v *jsonval.Value) bool { return !alt.accepts(v) })
}

func (alt alternative) stringSamples(key string) []*jsonval.Value {
	word, shortest := alt.sampleText(key), max(alt.sizeBound("minLength"), 1)
	words := []string{word, word + strings.Repeat("x", max(shortest-len(word), 1)), strings.Repeat("x", shortest), ""}
	all := slices.Insert(jsonval.NewStrings(words).Elems(), 1, alt.get("examples").Elems()...)
	if d := alt.get("default"); d != nil {
		all = append(all, d)
	}
	if patterns := alt.patterns(); len(patterns) > 0 && !alt.accepts(all[0]) && shortest <= 1000 {
		long := regular.Anchored(fmt.Sprintf(`(?s:.{%d,})`, shortest))
		if text, answer := regular.Find(append(patterns, long), nil); answer == regular.Found {
			all = slices.Insert(all, 1, jsonval.NewString(text))
		}
	}
	return all
}

// sampleText returns a string in the schema's `format`. If there is no known format, it returns a string that suits the
// key's name.
func (alt alternative) sampleText(key string) string {
	if sample, ok := formatSamples[alt.get("format").Text()]; ok {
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

// numericBounds returns the bounds on a number, the lower ones first.
func (alt alternative) numericBounds() (bounds []*big.Rat) {
	for _, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
		if bound := toRat(alt.get(keyword)); bound != nil {
			bounds = append(bounds, bound)
		}
	}
	return bounds
}

func (alt alternative) numberSamples() []*jsonval.Value {
	one := big.NewRat(1, 1)
	all, bounds := []*big.Rat{one}, alt.numericBounds()
	unit := toRat(alt.get("multipleOf"))
	if unit == nil || unit.Sign() <= 0 {
		unit = one
	}
	for _, bound := range append(bounds, new(big.Rat)) {
		steps := new(big.Rat).Quo(bound, unit)
		below := new(big.Int).Div(steps.Num(), steps.Denom())
		for _, offset := range []int64{0, 1, -1} {
			n := new(big.Rat).SetInt(new(big.Int).Add(below, big.NewInt(offset)))
			all = append(all, n.Mul(n, unit))
		}
	}
	if len(bounds) > 1 {
		middle := new(big.Rat).Add(bounds[0], bounds[len(bounds)-1])
		all = append(all, middle.Quo(middle, big.NewRat(2, 1)))
	}
	values := make([]*jsonval.Value, len(all))
	for i, n := range all {
		values[i] = Number(n)
	}
	return values
}

// Args builds the smallest arguments that have the given values at the given paths, with harmless values elsewhere.
// It reports whether they are valid.
func (s *Schema) Args(settings ...Setting) (*jsonval.Value, bool) {
	const attempts = 8
	var first *jsonval.Value
	for attempt := range attempts {
		b := builder{attempt: attempt, budget: 10_000}
		args := b.value(s.root(), settings, 0, 0)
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
		for _, setting := range settings {
			first = Put(first, setting.Path, setting.Value)
		}
	}
	return first, false
}

// ArgsWith builds the smallest arguments that have a harmless value at the path.
func (s *Schema) ArgsWith(at Path) *jsonval.Value {
	node := s.root()
	for _, step := range at {
		node = node.Child(step)
	}
	b := builder{budget: 10_000}
	args, _ := s.Args(Setting{at, b.value(node, nil, len(at), 0)})
	return args
}

// builder makes one attempt at building arguments.
type builder struct {
	attempt int // selects the alternative to try first; odd attempts also add optional members
	budget  int // how much work is left
}

// value builds the value for a node at the given depth below the root, or returns nil. The settings' paths start at the
// root. The parameter nth says which of the node's samples to use, so that the elements of an array differ.
func (b *builder) value(node *Node, settings []Setting, depth, nth int) *jsonval.Value {
	for _, setting := range slices.Backward(settings) {
		if len(setting.Path) == depth {
			return setting.Value
		}
	}
	if depth > maxDepth && len(settings) == 0 {
		return nil
	}
	var fallback *jsonval.Value
	for i := range node.alternatives {
		alt := node.alternatives[(i+b.attempt/2)%len(node.alternatives)]
		b.budget -= 1 + len(alt)*len(alt)
		if b.budget < 0 {
			break
		}
		v, accepted := b.valueIn(node, alt, settings, depth, nth)
		if v != nil && accepted {
			return v
		}
		if fallback == nil {
			fallback = v
		}
	}
	return fallback
}

// valueIn builds a value for one alternative. It also reports whether the alternative accepts the children that
// the settings ask for.
func (b *builder) valueIn(node *Node, alt alternative, settings []Setting, depth, nth int) (*jsonval.Value, bool) {
	kind := alt.preferredKind()
	if depth == 0 || len(settings) > 0 {
		kind = jsonval.Object
	}
	if len(settings) > 0 && settings[0].Path[depth].Elem {
		kind = jsonval.Array
	}
	if !alt.allows(kind) {
		return nil, false
	}
	if kind != jsonval.Object && kind != jsonval.Array || len(settings) == 0 && alt.enum() != nil {
		samples := alt.samples(node.key)
		if len(samples) == 0 {
			return nil, false
		}
		b.budget -= len(samples[0].Text()) / 8
		return samples[nth%len(samples)], samples[0].Kind() != jsonval.Null
	}
	var members []jsonval.Member
	accepted := true
	for _, step := range b.childSteps(alt, kind, settings, depth) {
		below := slices.DeleteFunc(slices.Clone(settings), func(setting Setting) bool { return setting.Path[depth] != step })
		child := node.childIn(alt, step)
		v := b.value(child, below, depth+1, nth+step.Index)
		if v == nil && (len(below) == 0 || len(below[len(below)-1].Path) > depth+1) {
			return nil, false
		}
		if v != nil && len(below) > 0 && (!child.Accepts(v) || !child.declared && len(node.alternatives) > 1) {
			accepted = false
		}
		members = append(members, jsonval.Field(step.Key, v))
	}
	if kind == jsonval.Object {
		return jsonval.NewObject(members...), accepted
	}
	elems := make([]*jsonval.Value, len(members))
	for i, m := range members {
		elems[i] = m.Value
	}
	return jsonval.NewArray(elems...), accepted
}

// childSteps returns the members or elements to build for an object or array.
func (b *builder) childSteps(alt alternative, kind jsonval.Kind, settings []Setting, depth int) []Step {
	var steps []Step
	if kind == jsonval.Array {
		n := alt.sizeBound("minItems")
		// A permission treats an empty list as a missing value and refuses it, so add one element.
		if limit, ok := alt.get("maxItems").Int(); n == 0 && depth < 4 && (!ok || limit > 0) {
			n = 1
		}
		for _, setting := range settings {
			n = max(n, setting.Path[depth].Index+1)
		}
		for i := range n {
			steps = append(steps, Step{Elem: true, Index: i})
		}
		return steps
	}
	wanted := alt.required()
	for _, setting := range settings {
		wanted = append(wanted, setting.Path[depth].Key)
	}
	for _, key := range wanted {
		wanted = append(wanted, stringsIn(alt.get("dependentRequired").Get(key))...)
		wanted = append(wanted, stringsIn(alt.get("dependencies").Get(key))...)
	}
	named := (&Node{alternatives: []alternative{alt}}).Names()
	if b.attempt%2 == 1 && depth < 2 {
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
	for i := 0; len(steps) < min(alt.sizeBound("minProperties"), 100); i++ {
		if i < len(named) {
			add(named[i])
		} else {
			add("key" + strconv.Itoa(i))
		}
	}
	return steps
}
