package match

import (
	"path"
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/shell"
)

// OwnFiles says where the files are with which mcpfw governs an agent on the agent's own machine. Each path is absolute,
// and is literal text. Give a file under each name that it has, as through a symbolic link.
type OwnFiles struct {
	// State has folders that may be neither read nor written.
	State []string
	// The others may be read and run, but not changed. Settings has the agents' settings that are not among
	// [lang.HookSettings], which are always protected.
	Bundle, Binary, Settings []string
}

// Protection tests whether a call reaches [OwnFiles], or runs one of mcpfw's commands that are for people. It compiles
// only what a call needs, since a hook builds it for a single call. Goroutines may share it.
type Protection struct {
	inCwd, anywhere func() ownPaths
	commands        func() *ownCommands
	programs        []string // the binary's names, as [shell.Command.Program] gives them
}

// ownPaths has the patterns of the files that may not be read, not be written, and not be removed.
type ownPaths struct {
	private, fixed, folders *PathGlob
	hookFolders             *PathGlob // the part of folders that need not exist
}

// NewProtection prepares the test.
func NewProtection(files OwnFiles) *Protection {
	p := &Protection{
		inCwd:    sync.OnceValue(func() ownPaths { return files.patterns(false) }),
		anywhere: sync.OnceValue(func() ownPaths { return files.patterns(true) }),
		programs: []string{"mcpfw"},
	}
	for _, binary := range files.Binary {
		p.programs = append(p.programs, shell.Command{Words: []shell.Word{{Text: binary}}}.Program())
	}
	p.commands = sync.OnceValue(func() *ownCommands { return newOwnCommands(p.programs) })
	return p
}

// patterns compiles the paths. With tails, a relative path is also tried from the folders above a file, for a tool that
// may run anywhere.
func (f OwnFiles) patterns(tails bool) ownPaths {
	private, fixed, folders, hookFolders := &pathList{}, &pathList{}, &pathList{}, &pathList{}
	for _, pattern := range lang.HookSettings() {
		fixed.add(pattern)
	}
	for _, pattern := range lang.HookFolders() {
		hookFolders.add(pattern)
	}
	*folders = pathList{folded: slices.Clip(hookFolders.folded), guessed: slices.Clip(hookFolders.guessed)}
	for _, folder := range f.State {
		// One name, such as state, is too common to stand for the folder.
		private.addLiteral(folder, "/**", tails, 3)
	}
	private.add("**/mcpfw/state.db*") // as under a variable whose value the call does not show
	private.add("**/mcpfw/token.key")
	for _, binary := range f.Binary {
		fixed.addLiteral(path.Join(shell.PathFolder, path.Base(withSlashes(binary))), "", false, 0)
	}
	for _, file := range slices.Concat(f.Bundle, f.Binary, f.Settings) {
		fixed.addLiteral(file, "", tails, 1)
	}
	for _, file := range slices.Concat(f.State, f.Bundle, f.Binary, f.Settings) {
		for file = withSlashes(file); file != path.Dir(file) && file != "."; file = path.Dir(file) {
			folders.addLiteral(file, "", false, 0)
		}
	}
	glob := func(l *pathList) *PathGlob { return &PathGlob{list: l, ignoreCase: true} }
	return ownPaths{glob(private), glob(fixed), glob(folders), glob(hookFolders)}
}

// addLiteral adds a path, followed by a pattern, for a restriction that ignores case. With tails, it also adds those of
// its [pathPattern.suffixes] that have at least that many segments.
func (l *pathList) addLiteral(file, pattern string, tails bool, minSegments int) {
	clean, _ := cleanPath(withSlashes(file))
	whole := splitPattern(quoteWildcards(foldPath(clean)) + pattern)
	l.folded = append(l.folded, whole)
	l.guess(whole)
	l.windows = l.windows || hasDrive(clean)
	for _, tail := range whole.suffixes() {
		if tails && len(tail.globs) >= minSegments {
			l.guessed = append(l.guessed, tail)
		}
	}
}

// The reasons that [Protection.Violation] gives.
const (
	reachesState = "the call names the firewall's own state"
	changesFile  = "the call may change the firewall's bundle or binary, or an agent's hook settings; a person edits those"
	removesAbove = "the call may move, remove or replace a folder that holds the firewall's files or an agent's hook settings"
	runsOwn      = "only a person releases held calls, installs or runs hooks, starts a gateway, signs in or shortens the log"
)

var (
	readingTools  = sync.OnceValue(func() []ToolGlob { return NewToolGlobs(lang.ReadingTools()) })
	removingTools = sync.OnceValue(func() []ToolGlob { return NewToolGlobs(lang.RemovingTools()) })
)

// Violation returns why the call must be denied, or "". It quotes no value.
func (p *Protection) Violation(call *ParsedCall, tool string, readOnly bool) string {
	if len(call.namedValues()) == 0 {
		return ""
	}
	paths := p.anywhere
	if call.RunsInCwd {
		paths = p.inCwd
	}
	own := paths()
	writes := !readOnly && !MatchesAnyTool(readingTools(), tool)
	for _, check := range []struct {
		applies bool
		kind    lang.ArgKind
		test    valueTest
		reason  string
	}{
		{true, lang.KindCommand, ownCommandTest{p}, runsOwn},
		{true, lang.KindPath, own.private, reachesState},
		{writes, lang.KindPath, own.fixed, changesFile},
		{writes && MatchesAnyTool(removingTools(), tool), lang.KindPath, own.folders, removesAbove},
		{true, lang.KindCommand, &touches{files: own.private, bestEffort: true, programs: p.programs}, reachesState},
		{true, lang.KindCommand, &touches{files: own.fixed, writes: true, bestEffort: true, programs: p.programs}, changesFile},
		{true, lang.KindCommand, &touches{files: own.folders, ifAbsent: own.hookFolders, bestEffort: true}, removesAbove},
	} {
		c := condition{
			kind: check.kind, test: check.test, lists: check.kind == lang.KindCommand,
			satisfying: satisfyingOutcomes(false, false),
		}
		if !check.applies || !c.matches(call) {
			continue
		}
		if doubt := c.doubt(call, c.matches); doubt != "" {
			return doubt + ", so it cannot be checked that the call leaves the firewall's own files alone"
		}
		return check.reason
	}
	return ""
}
