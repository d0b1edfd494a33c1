package match

import (
	"iter"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// This file selects the fields of a result that vouch for values. It is strict where a clause's walk is loose: it takes
// no key in another letter case, and does not look into strings, where anyone who writes a message can put JSON.

// ResultDocuments returns the structured content and the texts of a successful result, parsed if they are JSON. The result
// may be in a JSON-RPC response, or be a text, a list of content blocks, or any other JSON that a tool has returned.
func ResultDocuments(result *jsonval.Value) (documents []*jsonval.Value) {
	isMCP := result.Get("jsonrpc") != nil
	if isMCP {
		result = result.Get("result")
	}
	content, structured := result.Get("content"), result.Get("structuredContent")
	switch {
	case result.Get("isError").True() || result.Get("is_error").True():
		return nil
	case result.Kind() == jsonval.String:
		return []*jsonval.Value{parseDocument(result)}
	case isContent(result):
		content = result
	case !isMCP && structured == nil && !isContent(content):
		return []*jsonval.Value{result}
	}
	if structured != nil {
		documents = append(documents, structured)
	}
	for _, block := range content.Children() {
		if text := block.Value.Get("text"); text.Kind() == jsonval.String {
			documents = append(documents, parseDocument(text))
		}
	}
	return documents
}

var contentTypes = []string{
	"text", "input_text", "output_text", "image", "input_image", "audio", "resource", "resource_link",
}

// isContent reports whether a value is a list of content blocks.
func isContent(v *jsonval.Value) bool {
	return v.Kind() == jsonval.Array && !v.HasChild(func(m jsonval.Member) bool {
		isGeminisPart := m.Value.Len() == 1 && m.Value.Get("text") != nil
		return !isGeminisPart && !slices.Contains(contentTypes, m.Value.Get("type").Text())
	})
}

func parseDocument(text *jsonval.Value) *jsonval.Value {
	if _, output, _ := lang.CutFrame(text.Text()); output != text.Text() {
		text = jsonval.NewString(output)
	}
	if !LooksLikeJSON(text.Text()) {
		return text
	}
	v, _ := jsonval.ParseString(trim(text.Text()), jsonval.Limits{LoneSurrogates: true})
	return v
}

// Scalars yields the strings and numbers that the path selects in a document, and those in lists that it selects.
func (p ArgPath) Scalars(document *jsonval.Value) iter.Seq[*jsonval.Value] {
	return func(yield func(*jsonval.Value) bool) {
		(&fieldWalker{yield: yield}).walk(document, p.steps)
	}
}

type fieldWalker struct {
	yield  func(*jsonval.Value) bool
	visits int
}

// walk reports whether to go on.
func (w *fieldWalker) walk(v *jsonval.Value, steps []Step) bool {
	w.visits++
	if w.visits > maxVisits {
		return false
	}
	kind := v.Kind()
	switch {
	case len(steps) == 0 && (kind == jsonval.String || kind == jsonval.Number):
		return w.yield(v)
	case len(steps) == 0:
		return kind != jsonval.Array || w.walkChildren(v, nil)
	case kind != jsonval.Array && kind != jsonval.Object:
		return true
	}
	switch step, rest := steps[0], steps[1:]; step.Kind {
	case StepKey:
		return w.walk(v.Get(step.Key), rest)
	case StepIndex:
		return kind != jsonval.Array || w.walk(v.At(step.Index), rest)
	case StepEach:
		return w.walkChildren(v, rest)
	case StepDeepKey:
		return w.walk(v.Get(step.Key), rest) && w.walkChildren(v, steps)
	default:
		return w.walkChildren(v, nil) && w.walkChildren(v, steps)
	}
}

func (w *fieldWalker) walkChildren(v *jsonval.Value, steps []Step) bool {
	return !v.HasChild(func(m jsonval.Member) bool { return !w.walk(m.Value, steps) })
}
