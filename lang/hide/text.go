package hide

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// maxLayers limits how deeply strings of JSON may nest.
const maxLayers = 8

var limits = jsonval.Limits{LoneSurrogates: true, Lenient: true}

// text hides the fields in each JSON object and list that stands in a string. If the string is a successful result's
// content, it must have nothing else.
func (h *hider) text(v *jsonval.Value, cursors []cursor, isContent bool) *jsonval.Value {
	if hidden := h.hideIn(v.Text(), cursors, isContent); hidden != v.Text() {
		return jsonval.NewString(hidden)
	}
	return v
}

func (h *hider) hideIn(text string, cursors []cursor, isContent bool) string {
	if !isContent && !strings.ContainsAny(text, `{[("'`) || text == Marker {
		return text
	}
	if h.layers == maxLayers {
		return h.unreadable(isContent)
	}
	h.layers++
	defer func() { h.layers-- }()

	before, body, after := "", text, ""
	if isContent {
		before, body, after = lang.CutFrame(text)
	}
	var out strings.Builder
	written, read := 0, 0 // how much of the body is in `out`, and how much has been accounted for
	var prose []string
	for at := nextJSON(body, 0); at < len(body); at = nextJSON(body, at) {
		v, n, err := jsonval.ParsePrefix(body[at:], limits)
		if errors.Is(err, jsonval.ErrLimit) {
			return h.unreadable(isContent)
		}
		start := at
		at += max(n, 1)
		if v.Kind() < jsonval.Array && (v == nil || !isBlank(body[at:])) {
			if body[start] == '"' { // The text only starts with a quotation, which may have JSON in it.
				at = start + 1
			}
			continue
		}
		if gap := body[read:start]; !isBlank(gap) {
			prose = append(prose, gap)
		}
		read = at
		if edited := h.document(v, cursors, isContent); edited != v {
			out.WriteString(body[written:start])
			v.Splice(&out, edited)
			written = at
		}
	}
	if slices.ContainsFunc(prose, opensMember) { // A path does not start at the top of such a part.
		prose = append(prose, body)
	}
	for _, part := range append(prose, body[read:]) {
		h.notJSON = h.notJSON || isContent && !isBlank(part)
		if h.namesField(part) {
			return Marker
		}
	}
	if written == 0 {
		return text
	}
	return before + out.String() + body[written:] + after
}

// nextJSON returns where JSON may start. Only a whole text may be a scalar.
func nextJSON(text string, from int) int {
	if from == 0 {
		return len(text) - len(strings.TrimLeft(text, blanks))
	}
	if i := strings.IndexAny(text[from:], "{["); i >= 0 {
		return from + i
	}
	return len(text)
}

const blanks = " \t\r\n\ufeff\x1e" // with the byte order mark, and the separator of JSON text sequences

func isBlank(text string) bool { return strings.TrimLeft(text, blanks) == "" }

// document hides the fields in JSON that a string has held.
func (h *hider) document(v *jsonval.Value, cursors []cursor, isContent bool) *jsonval.Value {
	switch {
	case v.Kind() == jsonval.String:
		return h.text(v, cursors, isContent)
	case isContent && v.Get("type").Text() == "resource" && v.GetPath("resource", "uri") != nil:
		return h.block(v, true) // Codex writes such a block as JSON.
	}
	return h.data(v, h.atRoot(cursors, v))
}

// unreadable returns what replaces a text that is over a limit, and may so hold any of the fields.
func (h *hider) unreadable(isContent bool) string {
	h.notJSON = h.notJSON || isContent
	for i := range h.hid {
		h.hid[i] = true
	}
	return Marker
}
