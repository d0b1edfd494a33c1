package clause

import (
	"iter"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// maxCandidates bounds the values that are tried for one place.
const maxCandidates = 600

// met asks the real matcher whether a value meets the demand.
func (d demand) met(key string, v *jsonval.Value) bool {
	switch {
	case d.trait == exists || d.trait == stray:
		return d.has
	case d.skips && d.test.op != lang.OpDetect && d.test.has(mayPass, key, v) && d.test.has(mayFail, key, v):
		return true
	}
	return d.test.has(d.trait, key, v) == d.has
}

// inward reports whether the demand asks for a reading that fits its test.
func (d demand) inward() bool { return d.trait == mayPass && d.has || d.trait == mayFail && !d.has }

// choose returns a value for a spot that meets all demands, or nil. It prefers
// one that the schema takes, and one that meets them beyond doubt.
func (b *builder) choose(at *spot, demands []demand) *jsonval.Value {
	slot, key := b.Schema.At(at.path), at.path.Key()
	if at.path == nil {
		slot, key = schema.New(nil).At(schema.Keys("url")), "url"
	}
	if b.Valid && !slot.Possible() || slices.ContainsFunc(demands, func(d demand) bool { return d.trait == exists && !d.has }) {
		return nil
	}
	var best *jsonval.Value
	bestFlaws, tried := 4, 0
	for v := range candidates(slot, demands) {
		if tried++; tried > maxCandidates {
			break
		}
		flaws := 0
		if !slot.Fits(v) {
			flaws = 2
		}
		if flaws >= bestFlaws || flaws > 0 && b.Valid || at.path == nil && v.Text() == "" {
			continue
		}
		if i := slices.IndexFunc(demands, func(d demand) bool { return !d.met(key, v) }); i >= 0 {
			demands[0], demands[i] = demands[i], demands[0] // it is the likeliest to refuse the next one too
			continue
		}
		if slices.ContainsFunc(demands, func(d demand) bool { return d.doubtful(key, v) }) {
			flaws++
		}
		if flaws < bestFlaws {
			best, bestFlaws = v, flaws
		}
		if flaws == 0 {
			break
		}
	}
	return best
}

// doubtful reports whether a value meets the demand in some readings only.
func (d demand) doubtful(key string, v *jsonval.Value) bool {
	return d.has && (d.trait == mayPass || d.trait == mayFail) && d.test.op != lang.OpDetect && d.test.has(mayPass+mayFail-d.trait, key, v)
}

var (
	outsiders = jsonval.MustParse(`["other","/other/example","https://other.example/","someone@other.example","true","203.0.113.7",0,1000000,true,false]`).Elems()
	oddities  = jsonval.MustParse(`["~/example","../example","ls > out","$PROGRAM","",{}]`).Elems()
)

// candidates yields values from the operands, the schema, the languages of both, and last some that are hard to read.
func candidates(slot *schema.Slot, demands []demand) iter.Seq[*jsonval.Value] {
	var inward, outward []demand
	for _, d := range demands {
		if d.inward() {
			inward = append(inward, d)
		} else if d.test != nil {
			outward = append(outward, d)
		}
	}
	var fitting []*jsonval.Value
	stages := []func() []*jsonval.Value{
		func() []*jsonval.Value { return slot.Samples()[:min(len(slot.Samples()), 1)] },
		func() []*jsonval.Value { fitting = samplesOf(inward, outward); return fitting },
		slot.Samples,
		func() []*jsonval.Value { return joined(inward, fitting, slot.Samples()) },
		func() []*jsonval.Value { return lengthened(inward, fitting) },
		func() []*jsonval.Value { return append(excepted(outward), outsiders...) },
		func() []*jsonval.Value { return fromLanguages(slot, inward, outward) },
		func() []*jsonval.Value {
			return samplesOf(slices.DeleteFunc(slices.Clone(outward), func(d demand) bool { return !d.has && d.test.flipped == nil }), nil)
		},
		func() []*jsonval.Value { return respelled(fitting) },
		func() []*jsonval.Value { return oddities },
	}
	return func(yield func(*jsonval.Value) bool) {
		for _, stage := range stages {
			for _, v := range stage() {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// samplesOf lists the samples of the demands' operands, but for operands that are plainly ruled out.
func samplesOf(demands, others []demand) (all []*jsonval.Value) {
	const most = 200
	for _, d := range demands {
		operands := d.test.operands
		if len(operands) > 4 {
			operands = slices.DeleteFunc(slices.Clone(operands), func(a operand) bool {
				return slices.ContainsFunc(others, func(e demand) bool {
					return slices.ContainsFunc(e.test.operands, func(b operand) bool { sure, may := a.within(b); return sure && may })
				})
			})
		}
		for _, a := range operands {
			if all = append(all, a.samples()...); len(all) > most {
				return all
			}
		}
	}
	return all
}

// excepted lists the hosts that a restriction on destinations lets off.
func excepted(outward []demand) (all []*jsonval.Value) {
	const most = 100
	for _, d := range outward {
		if len(d.test.egress.Except) > 0 && len(d.test.operands) > 0 && len(all) < most {
			for _, h := range d.test.operands[0].(*host).except {
				all = append(all, h.samples()[0])
			}
		}
	}
	return all
}

// joined puts a sample of each demand in one text, and a few after one another.
func joined(inward []demand, fitting, natural []*jsonval.Value) (all []*jsonval.Value) {
	var parts []string
	joint := " "
	for _, d := range inward {
		if j := operators[d.test.op].joint; j != "" && len(d.test.operands) > 0 {
			parts, joint = append(parts, d.test.operands[0].samples()[0].Literal()), j
		}
	}
	if parts == nil {
		return nil
	}
	whole := strings.Join(parts, joint)
	for _, first := range slices.Concat(fitting[:min(len(fitting), 12)], natural, outsiders[:5]) {
		all = append(all, texts(first.Literal()+joint+whole, first.Literal()+"/"+whole, first.Literal()+whole)...)
	}
	return append(texts(whole), all...)
}

// lengthened pads texts, such as a URL of an allowed host, until they just pass a bound on length.
func lengthened(inward []demand, fitting []*jsonval.Value) (all []*jsonval.Value) {
	const most = 24
	for _, d := range inward {
		if d.test.op != lang.OpLongerThan {
			continue
		}
		for _, long := range d.test.operands[0].samples() {
			for _, v := range fitting[:min(len(fitting), most)] {
				if text := v.Text(); text != "" && len(text) < len(long.Text()) {
					all = append(all, jsonval.NewString(text+long.Text()[len(text):]))
				}
			}
		}
	}
	return all
}

// respelled gives texts that only a loose reading takes for the same.
func respelled(fitting []*jsonval.Value) (all []*jsonval.Value) {
	for _, v := range fitting[:min(len(fitting), 6)] {
		all = append(all, texts(v.Literal(), strings.ToUpper(v.Literal()), " "+v.Literal(), v.Literal()+"/../../../example")...)
	}
	return all
}

// fromLanguages searches the operands' languages, for each way to pick an operand of every inward demand.
func fromLanguages(slot *schema.Slot, inward, outward []demand) (all []*jsonval.Value) {
	const most = 8
	ways := [][]*regular.Language{slot.Patterns()}
	for _, d := range inward {
		var longer [][]*regular.Language
		for _, a := range d.test.operands {
			for _, way := range ways {
				if l := a.language(); l != nil && len(longer) < most {
					longer = append(longer, append(slices.Clip(way), l))
				}
			}
		}
		if longer != nil {
			ways = longer
		}
	}
	var out []*regular.Language
	paths := false
	for _, d := range slices.Concat(inward, outward) {
		paths = paths || d.test.op == lang.OpPathGlob
		for _, a := range d.test.operands {
			if l := a.language(); l != nil && !d.inward() {
				out = append(out, l)
			}
		}
	}
	for _, way := range ways {
		if len(way) == 0 && len(out) == 0 {
			continue
		}
		if paths {
			way = append(slices.Clip(way), tamePaths)
		}
		if found, answer := regular.Find(append(way, someText), out); answer == regular.Found {
			all = append(all, jsonval.NewString(found))
		}
	}
	return all
}

var someText = regular.Whole(`(?s:.+)`)
