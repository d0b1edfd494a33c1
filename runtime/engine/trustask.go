package engine

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// LookUpTrust returns the answers for the call's Trusted field, or nil if nothing in the call is trusted. It reads the
// store once, and only if some condition would pass a value of the call for being trusted. After an error nothing is
// trusted, and the call can be decided all the same.
func (e *Engine) LookUpTrust(call lang.Call, store TrustStore) (*lang.Trusted, error) {
	t := e.trustOf(&call)
	if t == nil {
		return nil, nil
	}
	k, asked := trustKeysOf(&call), e.TrustQuestions(call)
	var keys []Key
	for _, view := range t.views {
		for _, v := range asked {
			keys = append(keys, k.vouching(view, v)...)
		}
	}
	found, err := lookUp(store, keys, call.At)
	if len(found) == 0 {
		return nil, err
	}
	trusted := &lang.Trusted{By: map[string]map[lang.TrustValue]bool{}}
	for _, view := range t.views {
		values := map[lang.TrustValue]bool{}
		for _, v := range asked {
			if hasAny(found, k.vouching(view, v)) {
				values[v] = true
			}
		}
		for _, base := range view.bases {
			trusted.By[base] = values
		}
	}
	return trusted, nil
}

// TrustQuestions returns the values that the policy's conditions ask about, in any reading of the call. The same policy
// and call give the same list.
func (e *Engine) TrustQuestions(call lang.Call) (values []lang.TrustValue) {
	p := e.policyOf(&call)
	if p == nil || p.trust == nil || call.Method != "" {
		return nil
	}
	defer func() { _ = recover() }() // the evaluation meets the same fault, and denies the call
	call.Trusted = nil
	seen := map[lang.TrustValue]bool{}
	ask := func(q match.TrustQuestion) {
		for _, v := range q.AnyOf {
			if !seen[v] && len(values) < maxAsked {
				seen[v], values = true, append(values, v)
			}
		}
	}
	for _, reading := range e.allReadings(call) {
		var f facts
		e.gatherFacts(&f, &reading)
		for c := range p.readingTrust.matching(reading.Tool) {
			c.askTrust(&f, ask)
		}
	}
	return values
}

// allReadings returns the call, or its parts if it is a script, and each of those under other names and converted.
func (e *Engine) allReadings(call lang.Call) (readings []lang.Call) {
	parts := []lang.Call{call}
	if script := e.Split(call); script != nil {
		parts = script.Calls
	}
	others := mapSlice(parts, func(part lang.Call) []lang.Call { return e.otherReadings(&part) })
	for _, reading := range slices.Concat(parts, slices.Concat(others...)) {
		readings = append(readings, reading)
		if pin := e.pinOf(&reading); pin != nil && pin.coerces {
			if reading.Args = pin.convert(reading.Args); reading.Args != nil {
				readings = append(append(readings, reading), e.otherReadings(&reading)...)
			}
		}
	}
	return readings
}

func (c *conditions) askTrust(f *facts, ask func(match.TrustQuestion)) {
	for _, clause := range c.clauses {
		clause.AskTrust(f.parsed, ask)
	}
	if c.egress != nil {
		c.egress.AskTrust(f.parsed, ask)
	}
}

// maxUntrustedBytes bounds each text of a [lang.Untrusted].
const maxUntrustedBytes = 300

// noteUntrusted is for a permission that has failed, or a restriction that has matched.
func (ev *evaluation) noteUntrusted(r *rule) {
	if !r.when.readsTrust || r.when.failedBasicCondition(&ev.facts) != "" {
		return
	}
	r.when.askTrust(&ev.facts, func(q match.TrustQuestion) {
		u := lang.Untrusted{Arg: cmp.Or(q.Arg, "destination"), Value: q.Value}
		u.Arg, u.Value = plain.Cut(u.Arg, maxUntrustedBytes), plain.Cut(u.Value, maxUntrustedBytes)
		ev.untrusted = addUntrusted(ev.untrusted, u)
	})
}

func addUntrusted(list []lang.Untrusted, more ...lang.Untrusted) []lang.Untrusted {
	for _, u := range more {
		if len(list) < lang.MaxUntrusted && !slices.Contains(list, u) {
			list = append(slices.Clip(list), u)
		}
	}
	return list
}
