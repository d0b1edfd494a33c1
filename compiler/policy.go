package compiler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

func (c *compilation) policy(f syntax.Field) lang.Policy {
	n := f.Value
	rules := slices.Clone(n.Get("rules").List())
	slices.SortStableFunc(rules, func(a, b *syntax.Node) int {
		return cmp.Compare(a.Get("priority").Int(lang.DefaultPriority), b.Get("priority").Int(lang.DefaultPriority))
	})
	p := lang.Policy{
		Disabled: !n.Get("enabled").Bool(true),
		Shadow:   n.Get("shadow").Bool(false),
		Level:    enum[lang.Level](n.Get("level")),
		Guards:   buildList(n.Get("guards"), c.guard),
		Methods:  c.methods(n.Get("methods")),
		Trust:    buildList(n.Get("trust"), c.trustSource),
		Written: lang.Written{
			Extends:        c.policyName(n.Get("extends")),
			DefaultVerdict: enum[lang.Verdict](n.Get("default_verdict")),
			Presets:        c.presetUses(n.Get("presets")),
			Output:         c.output(n.Get("output")),
		},
	}
	for _, rule := range rules {
		p.Rules = append(p.Rules, c.rule(rule))
	}
	return p
}

func (c *compilation) output(n *syntax.Node) lang.Output {
	return lang.Output{
		Secrets:   enum[lang.OutputAction](n.Get("secrets")),
		PII:       enum[lang.OutputAction](n.Get("pii")),
		Injection: enum[lang.OutputAction](n.Get("injection")),
		Except: buildList(n.Get("except"), func(n *syntax.Node) lang.OutputException {
			return lang.OutputException{
				Tool:      c.toolGlobs(n.Get("tool")),
				Detectors: c.detectors(n.Get("detectors")),
				Reason:    n.Get("reason").Text,
			}
		}),
		Hide: buildList(n.Get("hide"), c.hide),
	}
}

func (c *compilation) hide(n *syntax.Node) lang.Hide {
	if n.Get("fields") == nil && n.Get("detectors") == nil {
		c.errs.Addf(n.Place, "a hide entry is missing the field \"fields\" or \"detectors\"").
			Hintf("say what to hide, as in `fields: [$..phone]`")
	}
	return lang.Hide{
		Tool:      c.toolGlobs(n.Get("tool")),
		Fields:    buildList(n.Get("fields"), c.hiddenField),
		Detectors: c.detectors(n.Get("detectors")),
	}
}

func (c *compilation) hiddenField(n *syntax.Node) string {
	if n.Text == "$" {
		c.errs.Addf(n.Place, "$ is the whole result, and no field of it").
			Hintf("name a member, as in $..phone; $..* hides every value")
	}
	return c.resultPath(n)
}

// presetUses builds a policy's `presets`. It sorts them, since their order has no meaning.
func (c *compilation) presetUses(n *syntax.Node) []lang.PresetUse {
	seen := map[string]bool{}
	uses := buildList(n, func(n *syntax.Node) lang.PresetUse {
		use := lang.PresetUse{
			Name:        cmp.Or(n.Get("name").Str(), n.Text),
			Disabled:    !n.Get("enabled").Bool(true),
			Verdict:     enum[lang.Verdict](n.Get("verdict")),
			ExceptTool:  c.toolGlobs(n.Get("except_tool")),
			Shadow:      n.Get("shadow").Bool(false),
			Requirement: c.requirement(n),
		}
		if use.Name == ssrfPreset {
			use.Except = buildList(n.Get("except"), c.host)
		} else if f := n.Field("except"); f != nil {
			c.errs.Addf(f.Place, "preset %q has no hosts to except", use.Name).
				Hintf("only %s takes `except`; to leave tools alone, write `except_tool`", ssrfPreset)
		}
		if seen[use.Name] {
			c.errs.Addf(n.Place, "duplicate preset %q", use.Name).Hintf("keep one entry, with all its settings")
		} else if use.Verdict == lang.Sanitize && redactedGroups[use.Name] == "" {
			c.errs.Addf(n.Get("verdict").Place, "preset %q finds nothing that could be redacted", use.Name).
				Hintf("use audit, pending_approval or deny")
		}
		seen[use.Name] = true
		return use
	})
	slices.SortFunc(uses, func(a, b lang.PresetUse) int { return strings.Compare(a.Name, b.Name) })
	return uses
}

// singularGroups are method groups with their final s missing, which is a common typo.
var singularGroups = []string{"tool", "resource", "prompt", "task", "notification"}

func (c *compilation) methods(n *syntax.Node) []string {
	for _, item := range n.List() {
		// Every method of the protocol and its extensions has the form group/name, except initialize and ping.
		if text := item.Text; !strings.ContainsAny(text, "/*?") && text != "initialize" && text != "ping" {
			c.errs.Addf(item.Place, "%s is not the name of an MCP method", syntax.Quote(text)).
				Hintf("write it as tools/call, or a glob such as resources/*")
		} else if group, name, _ := strings.Cut(text, "/"); slices.Contains(singularGroups, group) {
			c.errs.Addf(item.Place, "%s is not the name of an MCP method", syntax.Quote(text)).
				Hintf("did you mean %s?", syntax.Quote(group+"s/"+name))
		}
	}
	return c.globs(n)
}
