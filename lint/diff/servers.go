package diff

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func sameJSON[T any](a, b T) bool {
	x, errX := json.Marshal(a, json.Deterministic(true))
	y, errY := json.Marshal(b, json.Deterministic(true))
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// plain records a change that no call can show.
func (c *comparison) plain(direction Result, kind Kind, source []string, format string, args ...any) {
	c.Changes = append(c.Changes, Change{Direction: direction, Kind: kind, Source: source, Message: fmt.Sprintf(format, args...)})
}

func (c *comparison) undecided(kind Kind, source []string, format string, args ...any) {
	c.Undecided = append(c.Undecided, Undecided{Kind: kind, Source: source, Message: fmt.Sprintf(format, args...)})
}

// differing names the fields that differ. It never shows a value, which may be secret.
func differing(fields map[string]bool) string {
	maps.DeleteFunc(fields, func(_ string, same bool) bool { return same })
	if len(fields) == 0 {
		return ""
	}
	return "`" + strings.Join(keys(fields, nil), "`, `") + "`"
}

func (c *comparison) compareServers() {
	for _, name := range keys(c.docs[before].Servers, c.docs[after].Servers) {
		old, wasThere := c.docs[before].Servers[name]
		new, isThere := c.docs[after].Servers[name]
		source := []string{"servers", name}
		switch was, is := wasThere && !old.Disabled, isThere && !new.Disabled; {
		case is && !was:
			c.plain(Wider, Server, source, "server %q can now be reached", name)
		case was && !is:
			c.plain(Narrower, Server, source, "server %q can no longer be reached", name)
		case is:
			c.compareServer(name, old, new)
		}
	}
}

func (c *comparison) compareServer(name string, old, new lang.Server) {
	source := []string{"servers", name}
	if fields := differing(map[string]bool{
		"url": old.URL == new.URL, "headers": maps.Equal(old.Headers, new.Headers), "oauth": sameJSON(old.OAuth, new.OAuth),
		"command": slices.Equal(old.Command, new.Command), "env": maps.Equal(old.Env, new.Env), "dir": old.Dir == new.Dir,
	}); fields != "" {
		c.undecided(Server, source, "server %q has another %s, so the same calls may do other things", name, fields)
	}
	switch {
	case old.Pinned && !new.Pinned:
		c.plain(Wider, Pins, append(source, "pinned"), "server %q is no longer pinned, so it can add and reword tools unseen", name)
	case !old.Pinned && new.Pinned:
		c.plain(Narrower, Pins, source, "server %q is now pinned", name)
	case new.Pinned:
		c.compareWording(name, old, new)
	}
}

// compareWording finds text that a model will read and that nobody had approved.
func (c *comparison) compareWording(name string, old, new lang.Server) {
	if new.Instructions != old.Instructions && new.Instructions != "" {
		c.undecided(Pins, []string{"servers", name, "instructions"}, "server %q gives the model other instructions: read them", name)
	}
	var reworded []string
	for _, tool := range keys(new.Tools, nil) {
		was, ok := old.Tools[tool]
		if !ok {
			c.note(fmt.Sprintf("server %q has tools that were not pinned before: read their definitions", name))
		} else if was.Hash != new.Tools[tool].Hash {
			known := wording(was.Definition)
			if slices.ContainsFunc(wording(new.Tools[tool].Definition), func(text string) bool { return !slices.Contains(known, text) }) {
				reworded = append(reworded, name+"."+tool)
			}
		}
	}
	if reworded != nil {
		_, first := lang.SplitTool(reworded[0])
		c.Undecided = append(c.Undecided, Undecided{
			Kind: Pins, Rules: []string{lang.RulePins}, Tools: reworded, Source: []string{"servers", name, "tools", first},
			Message: fmt.Sprintf("server %q describes tools in other words, which the model will follow: read them", name),
		})
	}
}

// constraints are the keywords whose text is compared as what a schema takes, not as what it says.
var constraints = []string{"type", "required", "format", "pattern", "$schema", "$ref"}

// wording lists the names and strings of a definition, each with the keys above it.
func wording(definition *jsonval.Value) (texts []string) {
	var walk func(path string, v *jsonval.Value, schema bool)
	walk = func(path string, v *jsonval.Value, schema bool) {
		if v.Kind() == jsonval.String {
			texts = append(texts, path+"="+v.Text())
		}
		for _, m := range v.Children() {
			named := strings.HasSuffix(path, "/properties")
			if named {
				texts = append(texts, path+"/"+m.Key)
			}
			if !schema || named || !slices.Contains(constraints, m.Key) {
				walk(path+"/"+m.Key, m.Value, schema || path == "" && m.Key == "inputSchema")
			}
		}
	}
	walk("", definition, false)
	return texts
}

func (c *comparison) compareSkills() {
	modes := []lang.SkillMode{lang.SkillAllow, lang.SkillQuarantine, lang.SkillBlock}
	for _, name := range keys(c.docs[after].Skills, nil) {
		old, ok := c.docs[before].Skills[name]
		new := c.docs[after].Skills[name]
		switch {
		case !ok || old.Hash == new.Hash:
		case new.Mode == lang.SkillBlock || slices.Index(modes, new.Mode) > slices.Index(modes, old.Mode):
			c.note(fmt.Sprintf("the files of skill %q have changed, and its mode is now %s", name, new.Mode))
		default:
			c.Undecided = append(c.Undecided, Undecided{
				Kind: Skill, Rules: []string{lang.SkillPrefix + name}, Source: []string{"skills", name},
				Message: fmt.Sprintf("the files of skill %q have changed (score %d, was %d), and its mode is %s: read them", name, new.Score, old.Score, new.Mode),
			})
		}
	}
}
