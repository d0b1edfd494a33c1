package schema

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
)

// synonyms maps words that other tools use to this language's equivalents, for "did you mean" hints.
var synonyms = map[string][]string{
	"action": {"verdict"}, "effect": {"verdict"}, "decision": {"verdict"}, "name": {"id"}, "id": {"name"},
	"description": {"reason"}, "message": {"reason"}, "arguments": {"args"}, "when": {"args"}, "conditions": {"args"},
	"path": {"arg"}, "field": {"arg"}, "equals": {"eq"}, "matches": {"regex"}, "pattern": {"regex"},
	"window": {"within"}, "limit": {"max"}, "cwd": {"dir"}, "mcpservers": {"servers"},
	"block": {"deny"}, "denied": {"deny"}, "blocked": {"deny", "block"}, "held": {"pending_approval"},
	"reject": {"deny"}, "forbid": {"deny"}, "permit": {"allow"}, "deny": {"block"}, "log": {"audit", "flag"},
	"hold": {"pending_approval"}, "ask": {"pending_approval"},
	"approve": {"pending_approval"}, "approval": {"pending_approval"},
	"require_approval": {"pending_approval"}, "redact": {"sanitize"}, "sanitize": {"redact"}, "strict": {"tight"},
	"user": {"subject"}, "users": {"subject"}, "person": {"subject"}, "sub": {"subject"}, "principal": {"subject"},
	"timezone": {"zone"}, "time_zone": {"zone"}, "tz": {"zone"}, "schedule": {"during"},
	"claude": {"claude-code"}, "anthropic": {"claude-code"}, "openai": {"codex"}, "codex-cli": {"codex"},
	"gemini-cli": {"gemini"}, "copilot-cli": {"copilot"}, "github-copilot": {"copilot"}, "cursor-agent": {"cursor"},
	"mariadb": {"mysql"}, "pg": {"postgres"}, "psql": {"postgres"}, "columns": {"fields"},
	"read": {"select"}, "truncate": {"delete"}, "create": {"ddl"}, "alter": {"ddl"}, "drop": {"ddl"},
}

// misplacedFieldHints contains hints for fields that people put in the wrong place. The key "server.args" stands for the
// field `args` in a server.
var misplacedFieldHints = map[string]string{
	"server.args":       "put the arguments after the program, as in `command: [npx, -y, some-server]`",
	"server.type":       "remove it: `url` means HTTP, and `command` means stdio",
	"guard.priority":    "remove it: every guard that matches applies, so their order does not matter",
	"document.tests":    "tests belong in a file whose name ends in _test.yaml or _test.cue",
	"document.accept":   "accept belongs in a file whose name ends in _test.yaml or _test.cue",
	"document.rules":    "rules belong in a policy: policies.NAME.rules",
	"document.guards":   "guards belong in a policy: policies.NAME.guards",
	"document.level":    "the level belongs in a policy: policies.NAME.level",
	"policy.agents":     "agents belong at the top level, beside `policies`",
	"document.services": foreignFileHint,
	"rule.groups":       groupsHint,
	"guard.groups":      groupsHint,
	"caller.groups":     groupsHint,
	"caller.key":        "a policy holds only the key's hash, as key_sha256: run `mcpfw key new NAME`",
	"document.trust":    "trust belongs in a policy: policies.NAME.trust",
	"document.output":   "output belongs in a policy: policies.NAME.output",
	"policy.hide":       hideHint,
	"rule.hide":         hideHint,
	"guard.hide":        hideHint,
	"rule.sql":          sqlHint,
	"guard.sql":         sqlHint,

	"sql operand.columns": "sql does not limit columns: list a view that has only those, in place of its table",
}

// entryExamples shows the mappings for which people write a single word or path.
var entryExamples = map[string]string{
	"sql":   "sql: {dialect: postgres, statements: select}",
	"trust": "trust: [{prompt: true}, {tool: TOOL, fields: [$..email]}]",
	"hide":  "hide: [{tool: TOOL, fields: [$..phone]}]",
}

const hideHint = "it belongs in the policy's output: `output: {hide: [{tool: TOOL, fields: [$..NAME]}]}`"

const sqlHint = "sql tests an argument: write `args: [{arg: $.sql, sql: {...}}]`"

const groupsHint = "groups are a claim of the token: write `claims: {groups: [eng, ops]}`"

const foreignFileHint = "every YAML file of the directory is part of the policy: " +
	"if this one is for another program, give the policy a directory of its own"

func suggest(word string, known []string) string {
	for _, ours := range synonyms[strings.ToLower(word)] {
		if slices.Contains(known, ours) {
			return fmt.Sprintf("did you mean %q?", ours)
		}
	}
	if first, _, isList := strings.Cut(word, ","); isList && slices.Contains(known, first) {
		return "where several are allowed, put them in [...]"
	}
	return syntax.Suggest(word, known)
}

func (s *objectShape) unknownHint(f syntax.Field) string {
	if hint, ok := misplacedFieldHints[s.noun+"."+f.Key]; ok {
		return hint
	}
	var names []string
	for _, known := range s.fields {
		names = append(names, known.name)
	}
	if name, _, hasColon := strings.Cut(f.Key, ":"); hasColon && slices.Contains(names, name) {
		return "put a space after the colon"
	}
	hint := suggest(f.Key, names)
	switch {
	case !strings.HasPrefix(hint, "use one of"):
	case s.noun == "document" && strings.EqualFold(filepath.Ext(f.Place.File), ".cue"):
		return hint + "; a helper's name starts with _ or #"
	case s.noun == "document":
		return hint + "; " + foreignFileHint
	case f.Value.Kind == syntax.Null:
		return "inside {...} a comma ends the value before it: put that value in quotes, or a list in [...]"
	}
	return hint
}

func (f field) missingHint() string {
	switch {
	case f.example != "":
		return fmt.Sprintf("add it, as in `%s: %s`", f.name, f.example)
	case f.shape.text != nil && f.shape.text.words != nil:
		return fmt.Sprintf("add `%s:` with one of %s", f.name, strings.Join(f.shape.text.words, ", "))
	}
	return fmt.Sprintf("add `%s:` with %s", f.name, f.shape)
}

func (c checker) mismatch(n *syntax.Node, s *shape, owner syntax.Field) {
	if n.Kind == syntax.Null {
		c.errs.Addf(owner.Place, "%s has no value", syntax.Quote(owner.Key)).Hintf("give it %s, or remove it", s)
		return
	}
	e := c.errs.Addf(n.Place, "%s takes %s here, not %s", syntax.Quote(owner.Key), s, n.Kind)
	switch {
	case s.list != nil && s.list.item.object != nil && n.Kind == syntax.Map:
		e.Hintf(`start each entry with "- ", or put them in [...]`)
	case n.Kind == syntax.Map && len(n.Fields) > 0 && s.name == "ClaimValue":
		e.Hintf("name a nested claim with dots, as in %s", syntax.Quote(owner.Key+"."+n.Fields[0].Key))
	case n.Kind == syntax.List && owner.Key == "hours":
		e.Hintf("write one range, as 09:00-17:00, and another rule for each further range")
	case n.Kind == syntax.String && !n.Unquoted && (s.number != nil || s.boolean):
		e.Hintf("write it without quotes")
	case s.text != nil && s.text.hint != "":
		e.Hintf("%s", s.text.hint)
	case s.text != nil && s.text.words != nil:
		e.Hintf("use one of %s", strings.Join(s.text.words, ", "))
	case s.text != nil:
		e.Hintf("if it is meant as text, put it in quotes")
	case s.object != nil && entryExamples[owner.Key] != "":
		e.Hintf("write a mapping, as in `%s`", entryExamples[owner.Key])
	case s.object != nil:
		e.Hintf("write `key: value` pairs, indented below it or in {...}")
	default:
		e.Hintf("write %s", s)
	}
}

func (s *shape) String() string {
	var kinds []string
	if s.text != nil {
		kinds = append(kinds, "text")
	}
	if s.number != nil {
		kinds = append(kinds, s.number.String())
	}
	if s.boolean {
		kinds = append(kinds, "true or false")
	}
	if s.list != nil {
		kinds = append(kinds, "a list")
	}
	if s.object != nil {
		kinds = append(kinds, "a mapping")
	}
	return strings.Join(kinds, " or ")
}

func (s *numberShape) String() string {
	text := "a number"
	if s.integer {
		text = "a whole number"
	}
	switch {
	case s.max != nil && *s.min == *s.max:
		return fmt.Sprintf("the number %d", *s.min)
	case s.max != nil:
		return fmt.Sprintf("%s from %d to %d", text, *s.min, *s.max)
	case s.min != nil:
		return fmt.Sprintf("%s that is %d or more", text, *s.min)
	}
	return text
}

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}
