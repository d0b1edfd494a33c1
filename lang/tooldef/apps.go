package tooldef

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// An Audience is who may call a tool, under the extension MCP Apps.
type Audience string

// The audiences.
const (
	Model Audience = "model"
	App   Audience = "app"
)

// VisibleTo reports whether a definition lets an audience call the tool. One that does not say lets both.
func VisibleTo(definition *jsonval.Value, audience Audience) bool {
	visibility := definition.GetPath("_meta", "ui", "visibility").NonNull()
	return visibility == nil || slices.ContainsFunc(visibility.Elems(), jsonval.NewString(string(audience)).Equal)
}

// AppResource returns the URI of the app that shows a tool's results, or "".
func AppResource(definition *jsonval.Value) string {
	meta := definition.Get("_meta")
	return cmp.Or(meta.GetPath("ui", "resourceUri").Text(), meta.Get("ui/resourceUri").Text())
}
