package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/engine/internal/echo"
)

// This file remembers what a subject sends to tools that may store it, so that reading it back earns no trust. All tokens
// are recorded, also those of trusted values. Whether they make a value an echo is in trustecho.go.

// minSentRetention is far longer than trust lasts, since a record that an agent has planted stays where it is.
const minSentRetention = 30 * 24 * time.Hour

// maxMentionsInViews bounds the look-ups of one call, which grow with the number of views.
const maxMentionsInViews = 8 * echo.MaxMentions

// sending says what is remembered of calls. It is the same under every policy, since a subject with two callers could
// otherwise plant a value under one policy, and read it back under the other.
type sending struct {
	views     []*trustView // those that trust results
	disputed  []string     // as in [lang.Document.DisputedTools]
	retention time.Duration
}

// newSending returns nil if no policy trusts results.
func newSending(doc *lang.Document, policies map[string]*policy) *sending {
	views, retention := map[string]*trustView{}, time.Duration(0)
	for _, p := range policies {
		if p.trust == nil {
			continue
		}
		for _, view := range p.trust.views {
			for _, source := range view.sources {
				views[view.name], retention = view, max(retention, minSentRetention+source.within)
			}
		}
	}
	if len(views) == 0 {
		return nil
	}
	return &sending{slices.Collect(maps.Values(views)), doc.DisputedTools(), retention}
}

// SentRecords returns the records of what a call sends, if it goes through and its tool is not read-only. After an error
// they are still complete, but treat every value as untrusted.
func (e *Engine) SentRecords(call lang.Call, store TrustStore) ([]TrustRecord, error) {
	if e.sending == nil || call.Method != "" || call.Surface == lang.SurfaceInbound {
		return nil, nil
	}
	written := e.written(call)
	if written == nil {
		return nil, nil
	}
	k, sent := trustKeysOf(&call), echo.Scan(written...)
	records, err := k.mentionRecords(e.sending, sent, store, call.At)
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
	for i := range records {
		records[i].Expires = call.At.Add(e.sending.retention)
	}
	return distinct(records), err
}

// written returns all that the call may give to a tool that is not read-only. It includes the answers in a follow-up
// request to any tool, since the result that repeats them may come only after a further request.
func (e *Engine) written(call lang.Call) (values []*jsonval.Value) {
	add := func(v *jsonval.Value) {
		if v != nil && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	for _, reading := range e.allReadings(call) {
		switch {
		case e.storesNothing(&reading), isWait(&reading):
		case reading.Part.Doubt != "": // See mustKnowArguments. If it passes, the script's text is the best guess.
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

// storesNothing reports whether the call's tool is read-only for every policy.
func (e *Engine) storesNothing(call *lang.Call) bool {
	return e.isReadOnly(call) && !slices.Contains(e.sending.disputed, call.Tool)
}

// mustKnowArguments reports whether the call may not run with arguments that are unknown, since they must be remembered.
func (ev *evaluation) mustKnowArguments() bool {
	t := ev.policy.trust
	return t != nil && len(t.views[0].sources) > 0 && !ev.engine.storesNothing(&ev.call)
}

// mentionRecords returns the records for the values that are sent as they are written. One that a prompt vouches for
// becomes known. One that is known and not trusted was sent untrusted, and in doubt all were.
func (k trustKeys) mentionRecords(s *sending, sent *echo.Sent, store TrustStore, now time.Time) ([]TrustRecord, error) {
	overflow := k.sentUntrustedOverflow()
	inDoubt := []TrustRecord{{Key: overflow, Overflow: overflow}}
	mentioned, ok := s.mentioned(sent)
	if !ok {
		return inDoubt, nil
	}
	var keys []Key
	for _, c := range mentioned {
		keys = append(append(keys, k.vouching(c.view, c.value)...), k.known(c.view, c.value))
	}
	found, err := lookUp(store, keys, now)
	if err != nil {
		return inDoubt, err
	}
	var records []TrustRecord
	var prompted []candidate
	for _, c := range mentioned {
		switch {
		case len(found) == 0, found[k.result(c.view, c.value)]:
		case found[k.prompt(c.view, c.value)]:
			c.signs = signsOfMention(c.value)
			prompted = append(prompted, c)
		case found[k.known(c.view, c.value)]:
			records = append(records, TrustRecord{Key: k.sentUntrusted(c.view, c.value), Overflow: overflow})
		}
	}
	// A prompt vouches even for a value that was sent before, but only in its run. That value remains an echo.
	if err := k.markEchoes(prompted, store, now); err != nil {
		return inDoubt, err
	}
	for _, c := range prompted {
		if !c.isEcho {
			records = append(records, TrustRecord{Key: k.known(c.view, c.value), IsPast: true})
		}
	}
	return records, nil
}

// mentioned returns each value that is sent, for each view. It fails if they are too many.
func (s *sending) mentioned(sent *echo.Sent) (all []candidate, ok bool) {
	if sent.LacksMentions {
		return nil, false
	}
	seen := map[lang.TrustValue]bool{}
	for text := range sent.Mentions {
		for _, v := range match.Mentioned(text) {
			seen[v] = true
		}
		if len(seen) > min(echo.MaxMentions, maxMentionsInViews/len(s.views)) {
			return nil, false
		}
	}
	for _, view := range s.views {
		for v := range seen {
			all = append(all, candidate{view: view, value: v})
		}
	}
	return all, true
}
