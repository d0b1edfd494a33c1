package engine

import (
	"iter"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/engine/internal/echo"
)

// This file remembers what a subject sends to tools that may store it, so that reading it back earns no trust. All tokens
// are recorded. A value that was trusted when it was sent gets one more record, which excuses it.

// SentRecords returns the records of what a call sends, if it goes through and its tool is not read-only. After an error
// they are still complete, but treat every value as untrusted.
func (e *Engine) SentRecords(call lang.Call, store TrustStore) ([]TrustRecord, error) {
	t := e.trustOf(&call)
	if t == nil || t.sentRetention == 0 || call.Method != "" || call.Surface == lang.SurfaceInbound {
		return nil, nil
	}
	written := e.written(t, call)
	if written == nil {
		return nil, nil
	}
	k, sent := trustKeysOf(&call), echo.Scan(written...)
	records, err := k.excuses(t, sent, store, &call)
	var overflows [echo.NumClasses]Key
	for class := range echo.NumClasses {
		if overflows[class] = k.sentOverflow(class); sent.Overflows[class] {
			records = append(records, TrustRecord{Key: overflows[class], Overflow: overflows[class]})
		}
	}
	for token := range sent.Tokens {
		if !sent.Overflows[token.Class] {
			records = append(records, TrustRecord{Key: k.sent(token), Overflow: overflows[token.Class]})
		}
	}
	if sent.LacksMentions || err != nil {
		records = append(records, TrustRecord{Key: k.sentLaterOverflow(), Overflow: k.sentLaterOverflow()})
	}
	for i := range records {
		records[i].Expires = call.At.Add(t.sentRetention)
	}
	return distinct(records), err
}

// written returns all that the call may give to a tool that is not read-only. It includes the answers in a follow-up
// request to any tool, since the result that repeats them may come only after a further request.
func (e *Engine) written(t *policyTrust, call lang.Call) (values []*jsonval.Value) {
	add := func(v *jsonval.Value) {
		if v != nil && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	for _, reading := range e.allReadings(call) {
		switch {
		case t.isReadOnly(e, &reading), isWait(&reading):
		case reading.Part.Doubt != "": // It passes only in shadow mode. The script's text is the best guess.
			add(call.Args)
		case reading.Part.Role != lang.WholeScript:
			add(reading.Args)
			if reading.Destination != "" {
				add(jsonval.NewString(reading.Destination))
			}
		}
	}
	add(call.Inputs)
	return values
}

// isReadOnly reports whether the call's tool is read-only for the policy and for all its bases.
func (t *policyTrust) isReadOnly(e *Engine, call *lang.Call) bool {
	return e.isReadOnly(call) && !slices.Contains(t.disputed, call.Tool)
}

// mustKnowArguments reports whether the call may not run with arguments that are unknown, since they must be remembered.
func (ev *evaluation) mustKnowArguments() bool {
	t := ev.policy.trust
	return t != nil && t.sentRetention > 0 && !t.isReadOnly(ev.engine, &ev.call)
}

// excuses returns a record for each trusted value that is sent. For a value that has such a record and is trusted no
// more, it returns the record that cancels it.
func (k trustKeys) excuses(t *policyTrust, sent *echo.Sent, store TrustStore, call *lang.Call) ([]TrustRecord, error) {
	values := map[lang.TrustValue]bool{}
	for text := range sent.Mentions {
		for _, v := range match.Mentioned(text) {
			values[v] = true
		}
	}
	var keys []Key
	for view, v := range pairs(t.views, values) {
		keys = append(append(keys, k.vouching(view, v)...), k.sentTrusted(view, v))
	}
	found, err := lookUp(store, keys, call.At)
	if len(found) == 0 {
		return nil, err
	}
	var records []TrustRecord
	var prompted []vouching
	for view, v := range pairs(t.views, values) {
		switch {
		case found[k.result(view, v)]:
			records = append(records, TrustRecord{Key: k.sentTrusted(view, v)})
		case found[k.prompt(view, v)]:
			prompted = append(prompted, vouching{view: view, value: v, signs: signsOfMention(v)})
		case found[k.sentTrusted(view, v)]:
			records = append(records, TrustRecord{Key: k.sentLater(view, v), Overflow: k.sentLaterOverflow()})
		}
	}
	// A prompt vouches even for a value that was sent before, but only in its run. That value remains an echo.
	found, err = lookUp(store, k.echoKeys(prompted), call.At)
	for _, c := range prompted {
		if err == nil && !k.isEcho(found, c) {
			records = append(records, TrustRecord{Key: k.sentTrusted(c.view, c.value)})
		}
	}
	return records, err
}

// signsOfMention returns the signs that the value would have in a result.
func signsOfMention(v lang.TrustValue) [][]echo.Token {
	if values := match.Vouched(jsonval.NewString(v.Text)); v.Form == lang.TrustText && values != nil {
		return signsOfField(values)[0]
	}
	return echo.Signs(v)
}

// pairs yields each value with each view in which a result can vouch for it.
func pairs(views []*trustView, values map[lang.TrustValue]bool) iter.Seq2[*trustView, lang.TrustValue] {
	return func(yield func(*trustView, lang.TrustValue) bool) {
		for _, view := range views {
			for v := range values {
				if len(view.sources) > 0 && !yield(view, v) {
					return
				}
			}
		}
	}
}

// echoKeys returns the keys that [trustKeys.isEcho] reads.
func (k trustKeys) echoKeys(candidates []vouching) (keys []Key) {
	for _, c := range candidates {
		keys = append(keys, k.sentTrusted(c.view, c.value), k.sentLater(c.view, c.value), k.sentLaterOverflow())
		for _, token := range slices.Concat(c.signs...) {
			keys = append(keys, k.sent(token), k.sentOverflow(token.Class))
		}
	}
	return keys
}

// isEcho reports whether the subject may have sent a value while it was untrusted.
func (k trustKeys) isEcho(found map[Key]bool, c vouching) bool {
	if found[k.sentTrusted(c.view, c.value)] && !found[k.sentLater(c.view, c.value)] && !found[k.sentLaterOverflow()] {
		return false
	}
	return hasSign(c.signs, func(t echo.Token) bool { return found[k.sent(t)] || found[k.sentOverflow(t.Class)] })
}
