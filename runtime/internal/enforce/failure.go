package enforce

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// mayBeFailure reports whether a result, on a route that does not mark a failed call, has plain text or JSON that reports
// an error.
func mayBeFailure(result *jsonval.Value) bool {
	return slices.ContainsFunc(match.ResultDocuments(result), func(document *jsonval.Value) bool {
		if document.Kind() == jsonval.String { // Codex sends its frame as a text of its own, of which nothing is left.
			return strings.TrimSpace(document.Text()) != ""
		}
		return document.Kind() < jsonval.Array || document.HasMember(reportsFailure)
	})
}

func reportsFailure(m jsonval.Member) bool {
	isFalse := m.Value.Kind() == jsonval.Bool && !m.Value.True()
	switch match.Fold(m.Key) {
	case "error", "errors":
		return !isFalse && !slices.Contains([]string{"null", "0", `""`, "[]", "{}"}, m.Value.String())
	case "ok", "success":
		return isFalse
	case "status":
		return slices.Contains([]string{"error", "fail", "failed", "failure"}, match.Fold(m.Value.Text()))
	}
	return false
}
