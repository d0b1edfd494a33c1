package engine

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/engine/internal/echo"
)

// maxVouched is how many different words of a prompt, or values of a result, are trusted. Further ones are not.
const maxVouched = 4096

// PromptRecords returns the records that make the words of the user's prompt trusted in the call's run. The call needs no
// tool.
func (e *Engine) PromptRecords(call lang.Call, prompt string) (records []TrustRecord) {
	t := e.trustOf(&call)
	if t == nil || t.views[0].promptWithin == 0 {
		return nil
	}
	k, seen := trustKeysOf(&call), map[string]bool{}
	for word := range strings.FieldsFuncSeq(prompt, match.EndsWord) {
		if seen[word] {
			continue
		}
		for _, v := range match.VouchedByWord(word) {
			for _, view := range t.views {
				if view.promptWithin > 0 {
					records = append(records, TrustRecord{Key: k.prompt(view, v), Expires: call.At.Add(view.promptWithin)})
				}
			}
		}
		seen[word] = true
		if len(seen) == maxVouched {
			break
		}
	}
	return distinct(records)
}

// distinct leaves the latest expiry of each key.
func distinct(records []TrustRecord) []TrustRecord {
	slices.SortFunc(records, func(a, b TrustRecord) int {
		if order := slices.Compare(a.Key[:], b.Key[:]); order != 0 {
			return order
		}
		return b.Expires.Compare(a.Expires)
	})
	return slices.CompactFunc(records, func(a, b TrustRecord) bool { return a.Key == b.Key })
}

// ResultRecords returns the records that make the fields of a call's result trusted. The inspection is that of the result,
// with the Value that is delivered: a JSON-RPC response, a tool's result, or what a hook or a model is given. The call must
// have its arguments, and call.At is when trust begins. Do not call it for other messages, such as progress.
func (e *Engine) ResultRecords(call lang.Call, in Inspection, store TrustStore) ([]TrustRecord, error) {
	vouched, err := e.Vouch(call, in, store)
	return vouched.Records, err
}

// Vouched is what a result vouches for.
type Vouched struct {
	Records []TrustRecord
	// Values has the fields that are now trusted, and Echoes those that the subject may have sent itself. A field that is an
	// echo only in part, or only for a base, is in both.
	Values, Echoes []string
}

// Vouch is like [Engine.ResultRecords], and also explains them.
func (e *Engine) Vouch(call lang.Call, in Inspection, store TrustStore) (v Vouched, err error) {
	t := e.trustOf(&call)
	if t == nil || in.Value == nil || in.Outcome == lang.Blocked || in.Would == lang.Blocked {
		return v, nil
	}
	candidates := e.candidates(t, call, in.Value)
	if len(candidates) == 0 {
		return v, nil
	}
	k := trustKeysOf(&call)
	if err := k.markEchoes(candidates, store, call.At); err != nil {
		return v, err
	}
	own := echo.Scan(call.Args, call.Inputs, jsonval.NewString(call.Destination))
	for _, c := range candidates {
		if c.isEcho || hasSign(c.signs, own.Has) {
			v.Echoes = append(v.Echoes, c.field)
			continue
		}
		v.Values = append(v.Values, c.field)
		ends := call.At.Add(c.within)
		v.Records = append(v.Records, TrustRecord{Key: k.result(c.view, c.value), Expires: ends},
			TrustRecord{Key: k.known(c.view, c.value), Expires: ends.Add(e.sending.retention), IsPast: true})
	}
	return Vouched{distinct(v.Records), sortedSet(v.Values), sortedSet(v.Echoes)}, nil
}

func (e *Engine) candidates(t *policyTrust, call lang.Call, result *jsonval.Value) (all []candidate) {
	if !hasToolResult(&call) {
		return nil
	}
	var documents []*jsonval.Value
	for _, view := range t.views {
		room := maxVouched
		for _, s := range view.sources {
			if !e.isSource(&s, &call) {
				continue
			}
			if documents == nil {
				documents = match.ResultDocuments(result)
			}
			for _, field := range s.selectFields(documents, &room) {
				values := match.Vouched(field)
				for i, signs := range signsOfField(values) {
					all = append(all, candidate{view, field.Literal(), values[i], s.within, signs, false})
				}
			}
		}
	}
	return all
}

// MayVouch reports whether some entry of `trust` is for the call's result.
func (e *Engine) MayVouch(call lang.Call) bool {
	t := e.trustOf(&call)
	isSource := func(s trustSource) bool { return e.isSource(&s, &call) }
	hasSource := func(v *trustView) bool { return slices.ContainsFunc(v.sources, isSource) }
	return t != nil && hasToolResult(&call) && slices.ContainsFunc(t.views, hasSource)
}

// hasToolResult is false for other methods than tools/call, and for what may be a script, which prints the model's own
// text. The relay does not always know the arguments of the call that a result answers.
func hasToolResult(call *lang.Call) bool {
	mayBe := func(tool, arg string) bool {
		return call.Tool == tool && (call.Args.Len() == 0 || call.Args.Get(arg) != nil)
	}
	return !mayBe(lang.ScriptTool, "input") && !mayBe(lang.WaitTool, "cell_id") && lang.MethodOf(call) == lang.ToolsCall
}

// isSource reports whether an entry is for the call's tool, whichever that is if its name is ambiguous.
func (e *Engine) isSource(s *trustSource, call *lang.Call) bool {
	return !slices.ContainsFunc(append(e.otherReadings(call), *call), func(reading lang.Call) bool {
		return len(s.tool) > 0 && !match.MatchesAnyTool(s.tool, reading.Tool) ||
			match.MatchesAnyTool(s.exceptTool, reading.Tool) ||
			s.readOnly != nil && (*s.readOnly != e.isReadOnly(&reading) || slices.Contains(s.disputed, reading.Tool))
	})
}

func (e *Engine) isReadOnly(call *lang.Call) bool {
	var f facts
	e.gatherFacts(&f, call)
	return f.readOnly
}

// selectFields returns different strings and numbers while there is room. Each address of a list takes room of its own.
func (s *trustSource) selectFields(documents []*jsonval.Value, room *int) (fields []*jsonval.Value) {
	seen := map[string]bool{}
	for _, document := range documents {
		for _, path := range s.fields {
			for v := range path.Scalars(document) {
				text := v.Literal()
				if len(text) > match.MaxTrustedBytes || seen[text] || strings.Contains(text, "[redacted:") {
					continue
				}
				if *room -= max(1, strings.Count(text, "@")); *room < 0 {
					return fields
				}
				seen[text], fields = true, append(fields, v)
			}
		}
	}
	return fields
}
