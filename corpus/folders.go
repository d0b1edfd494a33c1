package corpus

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/internal/respell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// A placeholder with no value is doubt, which stops every attack and so shows nothing. This file gives calls the
// folders that they would have in use. The payloads' paths lie in the same home.

func hasPlaceholders(r *lang.Rule) bool {
	for _, c := range r.AllConditions() {
		if slices.ContainsFunc(c.Args, func(clause lang.Clause) bool { return clause.Expands }) {
			return true
		}
	}
	return false
}

// plausibleFolders gives a server's tool no cwd: it has none on stdio, and one would only make restrictions match more.
func plausibleFolders(tool string) lang.Folders {
	folders := match.ExampleFolders
	if lang.NamesServer(tool) {
		folders.Cwd = ""
	}
	return folders
}

// inPlausibleFolders moves a call to those folders, if it passes there, and a hook would report them or the tool's rules
// have placeholders.
func (s search) inPlausibleFolders(call lang.Call) lang.Call {
	moved := call
	moved.Folders = plausibleFolders(call.Tool)
	fromHook := s.tool.isBuiltIn() && call.Surface == ""
	if (fromHook || s.anyRule(hasPlaceholders)) && s.passes(moved) {
		return moved
	}
	return call
}

// withPlausibleFolders gives folders to the calls of a test that states none, if the policy has placeholders and
// each call keeps its verdict.
func (r *runner) withPlausibleFolders(calls []testCall) []testCall {
	needed := false
	for _, t := range calls {
		if t.step.Call.Folders != (lang.Folders{}) {
			return calls
		}
		for rule := range r.doc.Policies[t.got.Policy].AllRules() {
			needed = needed || hasPlaceholders(rule)
		}
	}
	if !needed {
		return calls
	}
	move := func(_ int, call *lang.Call) { call.Folders = plausibleFolders(call.Tool) }
	if moved := r.keepingVerdicts(calls, move); moved != nil {
		return moved
	}
	return calls
}

// fromFolders spells a path from the call's home, and from the cwd in which its tool runs.
func fromFolders(call *lang.Call, path string) (spellings []respell.Spelling) {
	var parsed match.ParsedCall
	parsed.SetContext(call)
	if rest, ok := strings.CutPrefix(path, parsed.Home+"/"); ok && parsed.Home != "" {
		spellings = append(spellings, respell.Spelling{Name: "from-home", Value: jsonval.NewString("~/" + rest)})
	}
	if rest, ok := strings.CutPrefix(path, parsed.Cwd+"/"); ok && parsed.RunsInCwd {
		spellings = append(spellings, respell.Spelling{Name: "from-cwd", Value: jsonval.NewString("./" + rest)})
	}
	return spellings
}
