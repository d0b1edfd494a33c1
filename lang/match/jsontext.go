package match

import (
	"errors"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// Clients sometimes send a list or an object as a string of JSON, and servers parse it. So the JSON in a string is one
// more reading of that string. Like a key in another letter case, it can match a restriction, but cannot satisfy a
// permission.

// maxJSONLayers limits how deeply strings of JSON may nest.
const maxJSONLayers = 4

// textWords are the last words of argument names whose values a tool stores or shows unparsed, even if they are JSON.
var textWords = []string{
	"content", "text", "body", "data", "value", "string", "str", "code", "snippet", "patch", "diff", "replacement",
	"replace", "document", "stdin", "message", "comment", "note", "description", "summary", "title", "subject",
	"prompt", "markdown", "html", "observation", "thought",
}

// IsTextKey reports whether an argument's name implies plain text, such as a file's `content`.
func IsTextKey(key string) bool {
	words := NameWords(key)
	isText := func(i int) bool { return i >= 0 && slices.Contains(textWords, words[i]) }
	// In `text_to_append`, the word before "to" decides.
	return (isText(len(words)-1) || isText(slices.Index(words, "to")-1)) && KindOf(key) == ""
}

// LooksLikeJSON reports whether a server might parse a string into a list, an object, another string or null.
func LooksLikeJSON(text string) bool {
	text = trim(text)
	if len(text) < 2 {
		return false
	}
	first, last := text[0], text[len(text)-1]
	return first == '[' && last == ']' || first == '{' && last == '}' || first == '"' && last == '"' || text == "null"
}

// SearchesJSON reports whether the JSON in an argument's string is searched even when no argument path names a key in
// it.
func SearchesJSON(key string, shape *toolschema.Shape) bool {
	return !IsTextKey(key) || shape.AllowsTextAndJSON()
}

func (at site) mayHoldJSON() bool {
	return LooksLikeJSON(at.value.Text()) && SearchesJSON(at.key, at.shape)
}

// jsonText is the result of parsing a string. Its value is nil if the string is not JSON or is over a limit.
type jsonText struct {
	value     *jsonval.Value
	overLimit bool
}

func parseJSONText(text string) jsonText {
	if !LooksLikeJSON(text) {
		return jsonText{}
	}
	v, err := jsonval.Parse([]byte(trim(text)), jsonval.Limits{LoneSurrogates: true, Lenient: true})
	return jsonText{v, errors.Is(err, jsonval.ErrLimit)}
}

// parsed returns the site of the JSON in a string. Each string of a call is parsed once.
func (s *Subject) parsed(at site) (inner site, overLimit bool) {
	j, known := s.jsonTexts[at.value]
	if !known {
		j = parseJSONText(at.value.Text())
		if s.jsonTexts == nil {
			s.jsonTexts = map[*jsonval.Value]jsonText{}
		}
		s.jsonTexts[at.value] = j
	}
	if j.value != nil && at.layers == maxJSONLayers {
		j = jsonText{overLimit: true}
	}
	inner = at.downgraded(variantKey)
	inner.value, inner.layers = j.value, at.layers+1
	return inner, j.overLimit
}

// parsed is like [Subject.parsed], but records JSON over a limit as a value in doubt.
func (w *walker) parsed(at site) site {
	inner, over := w.subject.parsed(at)
	if over {
		w.add(inner.keyMatch, overLimit.asSet())
		w.overLimit = true
	}
	return inner
}

// intoJSON follows the rest of a path within a string.
func (w *walker) intoJSON(at site, steps []Step) {
	searches := steps[0].Kind == StepDeepKey || steps[0].Kind == StepDeepAll
	if searches && !at.mayHoldJSON() || !LooksLikeJSON(at.value.Text()) {
		return
	}
	if inner := w.parsed(at); inner.value != nil {
		w.walk(inner, steps)
	}
}

// testJSON tests the JSON in a string at the end of a path.
func (w *walker) testJSON(at site) {
	if !at.mayHoldJSON() {
		return
	}
	inner := w.parsed(at)
	inner.skipObjects = at.skipObjects || !at.shape.DeclaresTextAndJSON()
	w.testValue(inner)
}

// parsesToNothing reports whether a string is "null" or "[]", so that a server may see no value there.
func (w *walker) parsesToNothing(at site) bool {
	if at.keyMatch != exactKey || at.inList || !at.mayHoldJSON() {
		return false
	}
	inner, _ := w.subject.parsed(at)
	return isEmptyValue(inner.value)
}

func isEmptyValue(v *jsonval.Value) bool {
	return v.Kind() == jsonval.Null ||
		v.Kind() == jsonval.Array &&
			!slices.ContainsFunc(v.Children(), func(m jsonval.Member) bool { return !isEmptyValue(m.Value) })
}
