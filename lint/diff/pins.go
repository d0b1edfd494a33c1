package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/tooldef"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// comparePins finds changes to a server's tools that no verdict reflects. They are undecided, because they can
// still change what happens: the LLM reads the whole definition, the client reads its annotations, and the
// server applies its defaults.
func (c *comparison) comparePins(server string, old, new lang.Server) {
	tools := map[string][]string{}
	var order []string
	for _, tool := range sortedKeys(new.Tools, nil) {
		name := server + "." + tool
		was, pinned := old.Tools[tool]
		var message string
		if !pinned {
			c.addNote(fmt.Sprintf("server %q has tools that were not pinned before: read their definitions", server))
			if !c.hasWiderChange(name) && c.isOffered(name) {
				message = fmt.Sprintf("server %q offers the model tools that were not pinned before: read them", server)
			}
		} else if parts := c.changedForms(name, was, new.Tools[tool]); len(parts) > 0 {
			message = fmt.Sprintf("server %q describes tools in other words (%s), "+
				"so the same calls may do other things or the model may make others: read them", server, quoteNames(parts))
		}
		if message != "" && tools[message] == nil {
			order = append(order, message)
		}
		tools[message] = append(tools[message], name)
	}
	for _, message := range order {
		c.Undecided = append(c.Undecided, Undecided{
			Kind: Pins, Message: message, Rules: []string{lang.RulePins},
			Tools: tools[message], Source: pinSource(tools[message][0]),
		})
	}
}

func pinSource(name string) []string {
	server, tool := lang.SplitTool(name)
	return []string{"servers", server, "tools", tool}
}

func (c *comparison) hasWiderChange(tool string) bool {
	return slices.ContainsFunc(c.Changes, func(ch Change) bool {
		return ch.Direction == Wider && slices.Contains(ch.Tools, tool)
	})
}

// isOffered reports whether some caller of the new side may see a tool in a listing.
func (c *comparison) isOffered(tool string) bool {
	doc := c.docs[after]
	return slices.ContainsFunc(append(doc.Agents(), ""), func(caller string) bool {
		// An offer with no time is for all times, but one with no subject or claims is for nobody in particular.
		return c.engines[after].Offer(lang.Call{Tool: tool, Caller: caller}).Verdict != lang.Deny ||
			dependsOnPerson(doc.Policies[doc.PolicyFor(caller)], tool)
	})
}

// dependsOnPerson reports whether a policy may let some people call a tool and not others.
func dependsOnPerson(p lang.Policy, tool string) bool {
	names := func(glob string) bool { return match.NewToolGlob(glob).Match(tool) }
	for r := range p.AllRules() {
		if r.ReadsIdentity() && slices.ContainsFunc(r.ToolGlobs(), names) {
			return slices.ContainsFunc(p.UnblockedTools(), names)
		}
	}
	return false
}

// changedForms lists what differs in the first of a tool's forms that has changed.
func (c *comparison) changedForms(tool string, old, new lang.Tool) []string {
	was, is := maps.Collect(old.Definitions()), maps.Collect(new.Definitions())
	// Verdicts are compared over all of a tool's schemas together, which says nothing of the one that a client gets.
	severalSchemas := len(old.InputSchemas()) > 1 || len(new.InputSchemas()) > 1
	for _, form := range lang.AllForms() {
		a, b := cmp.Or(was[form], was[lang.DefaultForm]), cmp.Or(is[form], is[lang.DefaultForm])
		if b == nil {
			continue
		}
		parts := c.changedParts(tool, a, b)
		if len(parts) == 0 && severalSchemas && !a.Get("inputSchema").Equal(b.Get("inputSchema")) {
			parts = []string{"inputSchema"}
		}
		if len(parts) > 0 && form != lang.DefaultForm {
			return []string{"forms." + string(form)}
		} else if len(parts) > 0 {
			return parts
		}
	}
	return nil
}

// compareKeptText reports the tools that can now, or can no longer, be called after the server has reworded them.
func (c *comparison) compareKeptText(server string, old, new lang.Server) {
	var gained, lost []string
	for _, tool := range sortedKeys(new.Tools, nil) {
		_, wasPinned := old.Tools[tool]
		switch was, is := tooldef.KeepsText(server, old, tool), tooldef.KeepsText(server, new, tool); {
		case is && !was:
			gained = append(gained, tool)
		case was && !is && wasPinned:
			lost = append(lost, tool)
		}
	}
	source := []string{"servers", server, "keep_pinned_text"}
	if gained != nil {
		c.addChange(Wider, Pins, source, "server %q can now reword %s unseen; clients get the pinned text",
			server, quoteNames(gained))
	}
	if lost != nil {
		c.addChange(Narrower, Pins, source, "server %q can no longer reword %s unseen", server, quoteNames(lost))
	}
}

// withSortedPins returns the documents with the definitions that differ between them sorted, so that another order of a
// list such as `required` is no change.
func withSortedPins(docs [2]*lang.Document) (sorted [2]*lang.Document) {
	for side, doc := range docs {
		sorted[side] = new(*doc)
		sorted[side].Servers = maps.Clone(doc.Servers)
		for name, server := range doc.Servers {
			server.Tools = maps.Clone(server.Tools)
			for tool, pin := range server.Tools {
				other, inBoth := docs[1-side].Servers[name].Tools[tool]
				if !inBoth || pin.Hash == other.Hash {
					continue
				}
				pin.Definition, pin.Forms = tooldef.Sorted(pin.Definition), maps.Clone(pin.Forms)
				for form, definition := range pin.Forms {
					pin.Forms[form] = tooldef.Sorted(definition)
				}
				server.Tools[tool] = pin
			}
			sorted[side].Servers[name] = server
		}
	}
	return sorted
}

// changedParts lists the first few paths at which two definitions of a tool differ. It compares only what [opaqueParts]
// returns.
func (c *comparison) changedParts(tool string, old, new *jsonval.Value) []string {
	if old.Equal(new) {
		return nil
	}
	parts := [2]map[string]string{opaqueParts(old), opaqueParts(new)}
	var changed []string
	for _, path := range sortedKeys(parts[before], parts[after]) {
		_, stays := parts[after][path]
		isEnumValue := strings.Contains(path, schema.EnumSeparator)
		explained := path == "annotations.readOnlyHint" && c.readOnlyExplained[tool] || isEnumValue && !stays
		if parts[before][path] != parts[after][path] && !explained {
			path, _, _ = strings.Cut(path, schema.EnumSeparator)
			changed = append(changed, path)
		}
	}
	const maxShown = 3
	changed = slices.Compact(changed)
	if len(changed) > maxShown {
		return append(changed[:maxShown], "…")
	}
	return changed
}

// opaqueParts returns, by path, the parts of a tool's definition whose effect cannot be computed, such as descriptions.
// These parts are everything except the schema keywords that the gateway enforces.
func opaqueParts(definition *jsonval.Value) map[string]string {
	parts := map[string]string{}
	for _, m := range definition.Members() {
		switch {
		case m.Key == "inputSchema":
			schema.CollectUnenforced(parts, m.Key, m.Value)
			if _, faults := toolschema.Repair(m.Value); slices.ContainsFunc(faults, isLeftOut) {
				parts[m.Key] = string(m.Value.Canonical()) // not every constraint in it is enforced
			}
		case m.Key == "annotations" && m.Value.Kind() == jsonval.Object:
			for _, hint := range m.Value.Members() {
				parts[schema.JoinPath(m.Key, hint.Key)] = string(hint.Value.Canonical())
			}
		default:
			parts[schema.JoinPath("", m.Key)] = string(m.Value.Canonical())
		}
	}
	return parts
}

func isLeftOut(f toolschema.Fault) bool { return f.Effect == toolschema.LeftOut }
