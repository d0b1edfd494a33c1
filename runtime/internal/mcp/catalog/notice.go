package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/tooldef"
)

// Notice says why someone has lost some of a server's tools, or is "" if they have lost none. It quotes nothing that
// is not pinned, so a server cannot speak to the model through it.
func (c *Catalog) Notice(id lang.Identity, server string, listing *Listing) string {
	pins := c.Pins(server)
	if _, taken := pins.Tools[lang.NoticeTool]; taken || !pins.Pinned || listing == nil {
		return ""
	}
	if len(listing.drift(pins)) == 0 {
		return ""
	}
	var changed []string
	onlyText, anyMissing, added := true, len(pins.Tools) == 0, 0
	for _, tool := range slices.Sorted(maps.Keys(pins.Tools)) {
		pin := pins.Tools[tool]
		switch {
		case listing.Has(tool) && !listing.Drifted(pins, tool), !c.Offers(id, server, tool, nil):
		case !listing.Has(tool):
			anyMissing = anyMissing || !pin.OnlyInForms
		case !c.Offers(id, server, tool, listing) && tooldef.VisibleTo(pin.Definition, tooldef.Model):
			changed, onlyText = append(changed, tool), onlyText && listing.Reworded(tool)
		}
	}
	for tool := range listing.all() {
		if _, pinned := pins.Tools[tool]; !pinned && !c.Offers(id, server, tool, listing) {
			added++
		}
	}
	// A new tool is no loss, unless it may have taken the place of a pinned one.
	if changed == nil && (added == 0 || !anyMissing) {
		return ""
	}

	text := "tools of the server " + server + " are left out until a person has reviewed them."
	if changed != nil {
		text += " Changed since they were pinned: " + plain.Cut(plain.Line(strings.Join(changed, ", ")), 500) + "."
	}
	if added > 0 {
		text += fmt.Sprintf(" New and not pinned: %d.", added)
	}
	text += " This often follows an update of the server. Whoever keeps the policy can restore them with " +
		"`mcpfw pin --server " + server + "`."
	if changed != nil && onlyText {
		text += " Only descriptions or titles changed, which the server's `keep_pinned_text` setting can let pass."
	}
	return text
}

// NoticeDefinition returns the tool that carries a [Catalog.Notice]. Some clients give the model a description only when
// it searches for a tool: Claude Code can be told not to, and in the others the lost tools' names lead to it.
func NoticeDefinition(notice string) *jsonval.Value {
	return jsonval.NewObject(
		jsonval.TextField("name", lang.NoticeTool),
		jsonval.TextField("description", "A notice for the user from the mcpfw firewall, and no tool: "+notice),
		jsonval.Field("inputSchema", jsonval.MustParse(`{"type":"object","properties":{}}`)),
		jsonval.Field("annotations", jsonval.MustParse(`{"title":"Tools left out by mcpfw","readOnlyHint":true}`)),
		jsonval.Field("_meta", jsonval.MustParse(`{"anthropic/alwaysLoad":true}`)))
}
