package match

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func init() {
	register(Operator{
		Name: lang.OpPathGlob, Reads: ReadsText, Kind: lang.KindPath,
		Patterns: true, Placeholders: true, Ancestors: true, Except: true,
		compile: func(c lang.Clause) (valueTest, error) { return PathPatternsOf(c).Compile() },
	})
}

// PathPatterns is the source of a [PathGlob]. Its options are those of a [lang.Clause].
type PathPatterns struct {
	Match, Except                  []string
	Expands, Ancestors, IgnoreCase bool
}

// PathPatternsOf returns the patterns of a clause whose operands are path globs.
func PathPatternsOf(c lang.Clause) PathPatterns {
	return PathPatterns{c.Texts(), c.Except, c.Expands, c.Ancestors, c.IgnoreCase}
}

// PathGlob is the operator `path_glob` with its patterns. Goroutines may share it.
type PathGlob struct {
	list                  *pathList
	except                *pathList // nil if there are no exceptions
	ancestors, ignoreCase bool
}

// NewPathGlob compiles a list of patterns with no placeholders. A path matches if any pattern in the list matches it.
func NewPathGlob(patterns ...string) (*PathGlob, error) {
	return PathPatterns{Match: patterns}.Compile()
}

// Compile checks and compiles the patterns.
func (p PathPatterns) Compile() (*PathGlob, error) {
	g := &PathGlob{ancestors: p.Ancestors, ignoreCase: p.IgnoreCase}
	var err error
	g.list, err = newPathList(p.Match, p.Expands)
	if err == nil && len(p.Except) > 0 {
		g.except, err = newPathList(p.Except, p.Expands)
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// Test returns the outcome for all readings of a path, in a call with no cwd, home or project.
func (g *PathGlob) Test(path string) Outcome { return g.TestFor(&ParsedCall{}, path) }

// TestFor returns the outcome for all readings of a path in a call. A relative path is resolved against the call's cwd.
// If the result depends on a placeholder with no value, it is in doubt, and [Clause.Doubt] can give that cause.
func (g *PathGlob) TestFor(call *ParsedCall, path string) Outcome { return g.test(call, path, "") }

func (g *PathGlob) read(call *ParsedCall, at site) outcomeSet {
	if at.value.Kind() != jsonval.String {
		return Unreadable.asSet()
	}
	return g.test(call, at.value.Text(), at.key).asSet()
}

// test is [PathGlob.TestFor] for a path under the given key.
func (g *PathGlob) test(call *ParsedCall, text, key string) Outcome {
	p := call.paths.get(text, func(text string) *filePath { return call.parseFilePath(text, false) })
	isURIArg := len(p.readings) > 1 && KindOf(key) == lang.KindURL
	if isURIArg && call.Cwd != "" {
		p = call.parseFilePath(text, true)
	}
	if p.overLimit {
		return call.overLimit(pathOverLimit).union()
	}
	list := g.list.boundFor(call)
	o := list.test(p, isURIArg, g.ancestors, g.ignoreCase)
	doubt := ""
	if o == Fail {
		doubt = list.doubt
	}
	if g.except != nil && (o != Fail || doubt != "") {
		except := g.except.boundFor(call)
		// `ancestors` does not apply: a folder is not excepted because something in it is.
		excepted, meant := except.test(p, isURIArg, false, g.ignoreCase), p
		if excepted == Pass && hasWindowsRoot(text) && (except.windows || p.onWindows) {
			meant = call.parseFilePath(withSlashes(text), isURIArg) // Windows has no name with a backslash in it.
		}
		switch {
		case excepted == Pass && !g.hasGuessOutside(meant, list, except):
			o, doubt = Fail, ""
		case excepted != Fail:
			o |= Fail
		case except.doubt != "":
			doubt = except.doubt
		}
	}
	switch {
	case doubt != "":
		return call.lacksValue(doubt)
	case p.unsafe:
		return o | Unsafe
	}
	return o
}

// hasGuessOutside reports whether the path may also mean a file that is in the list and not among the exceptions.
func (g *PathGlob) hasGuessOutside(p *filePath, list, except *pathList) bool {
	return slices.ContainsFunc(p.guesses, func(guess string) bool {
		if strings.Contains(guess, "/~/") { // a folder named ~ in the cwd is no reason to doubt an exception in the home
			return false
		}
		return (list.doubt != "" || matchesAny(list.guessed, guess, g.ancestors)) &&
			!matchesAny(except.guessed, withOpenName(guess), false)
	})
}

// test returns the outcome for all readings of a path. If isURIArg is set, the argument is known to be a URI, so a value
// such as file:///etc is not also read as a relative path.
func (l *pathList) test(p *filePath, isURIArg, ancestors, ignoreCase bool) Outcome {
	var o Outcome
	onWindows := l.windows || p.onWindows
	if onWindows && p.anyOnWindows {
		return Pass | Fail
	}
	for _, r := range p.readings {
		switch {
		case isURIArg && r.unparsed:
		case r.notWindows && onWindows, r.onlyWindows && !onWindows:
		case ignoreCase:
			o |= passIf(matchesAny(l.folded, r.folded, ancestors))
		default:
			o |= passIf(matchesAny(l.exact, r.exact, ancestors))
		}
	}
	if o == 0 { // a cwd that is a device has left no reading
		return Pass | Fail
	}
	if o&Pass == 0 && slices.ContainsFunc(p.guesses, func(s string) bool { return matchesAny(l.guessed, s, ancestors) }) {
		o |= Pass
	}
	return o
}

func matchesAny(patterns []pathPattern, path string, ancestors bool) bool {
	pairs, sure := pairsOf(path), !ancestors && !strings.Contains(path, anyUser)
	for i := range patterns {
		if (!sure || pairs.includes(patterns[i].pairs)) && patterns[i].match(path, ancestors) {
			return true
		}
	}
	return false
}
