package clause

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

// filePath is an operand of path_glob.
type filePath struct {
	pattern               string
	exact, guessed        []match.PathForm // none where a drive is named
	ancestors, ignoreCase bool
	// beside is the whole list, if a drive in it changes how each pattern reads a path.
	beside  string
	written *regular.Language
}

const anyDepth = "**"

func pathOperands(c lang.Clause) []operand {
	var beside string
	whole, _ := match.NewPathGlob(c.Texts()...)
	if exact, _ := whole.Forms(); exact == nil {
		beside = "drive"
	}
	var operands []operand
	for _, pattern := range c.Texts() {
		p := &filePath{pattern: pattern, ancestors: c.Ancestors, ignoreCase: c.IgnoreCase, beside: beside}
		one, _ := match.NewPathGlob(pattern)
		p.exact, p.guessed = one.Forms()
		operands = append(operands, p)
	}
	return operands
}

func (p *filePath) within(other operand) (sure, may bool) {
	b, ok := other.(*filePath)
	switch {
	case !ok || p.ignoreCase != b.ignoreCase || p.beside != b.beside || p.ancestors && !b.ancestors:
		return false, false
	case p.pattern == b.pattern:
		return true, true
	case p.ancestors || p.exact == nil || b.exact == nil || p.ignoreCase && !isASCII(p.pattern+b.pattern):
		return false, false
	}
	sure = formsWithin(p.exact, b.exact, false)
	return sure, sure && formsWithin(p.guessed, b.guessed, true)
}

func isASCII(s string) bool { return !strings.ContainsFunc(s, func(r rune) bool { return r >= 0x80 }) }

func formsWithin(some, others []match.PathForm, guesses bool) bool {
	return !slices.ContainsFunc(some, func(a match.PathForm) bool {
		return !slices.ContainsFunc(others, func(b match.PathForm) bool { return formWithin(a, b, guesses) })
	})
}

func formWithin(a, b match.PathForm, guesses bool) bool {
	x, y := a.Segments, b.Segments
	if b.Relative && !a.Relative && len(x) > 0 && strings.ContainsAny(x[0], "/*?:") {
		return false
	}
	return absorbs(x, y, anyDepth, func(i, j int) bool {
		if x[i] == "/" || y[j] == "/" {
			return x[i] == y[j]
		}
		// In a guess, a home's unknown owner fits any name that no ** comes before.
		owner := guesses && i == 2 && !a.Relative && !slices.Contains(x[:i], anyDepth) &&
			(parseWild(x[1]).meets(wild("home")) || parseWild(x[1]).meets(wild("users")))
		if owner && slices.Contains(y[:j], anyDepth) && strings.Trim(y[j], "*") != "" {
			return false
		}
		return x[i] == y[j] || parseWild(x[i]).within(parseWild(y[j]))
	})
}

func (p *filePath) apart(other operand) (sure, may bool) {
	b, ok := other.(*filePath)
	if !ok || p.ancestors || p.exact == nil || b.exact == nil || p.beside+b.beside != "" {
		return false, false
	}
	sure = !b.ancestors && !p.ignoreCase && !b.ignoreCase && formsApart(p.exact, b.exact, func(x, y match.PathForm) bool {
		return !overlap(x.Segments, y.Segments, anyDepth, func(x, y string) bool {
			return x == y || x != "/" && y != "/" && parseWild(x).meets(parseWild(y))
		})
	})
	return sure, formsApart(p.exact, b.guessed, func(x, y match.PathForm) bool { return branchesOff(x.Segments, y, b.ancestors) })
}

func formsApart(some, others []match.PathForm, apart func(a, b match.PathForm) bool) bool {
	return !slices.ContainsFunc(some, func(a match.PathForm) bool {
		return slices.ContainsFunc(others, func(b match.PathForm) bool { return !apart(a, b) })
	})
}

// branchesOff reports whether an absolute pattern starts with plain names that
// take every guess about a path under it away from a form.
func branchesOff(absolute []string, form match.PathForm, ancestors bool) bool {
	other := form.Segments
	if len(absolute) == 0 || absolute[0] != "/" || len(other) == 0 {
		return false
	}
	// The only relative guess is a file: URI taken as it stands.
	if other[0] != "/" {
		return isPlainName(other[0]) && !strings.Contains(other[0], "file") && !ancestors
	}
	for i := 1; i < min(len(absolute), len(other)) && isPlainName(absolute[i]) && other[i] != anyDepth; i++ {
		if !wild(match.Fold(absolute[i])).meets(parseWild(other[i])) {
			return true
		}
	}
	return false
}

// isPlainName reports whether no file system has another spelling for a name, but for its letter case.
func isPlainName(name string) bool {
	return isASCII(name) && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`*?:%\`, r) }) &&
		!strings.HasSuffix(name, ".")
}

func joinSegments(segments []string) string {
	return strings.Replace(strings.Join(segments, "/"), "//", "/", 1)
}

func (p *filePath) samples() []*jsonval.Value {
	var all []string
	add := func(pattern string) {
		if rest, ok := strings.CutPrefix(pattern, "**/"); ok {
			all = append(all, regular.GlobSamples("/workspace/"+rest)...)
		}
		all = append(all, regular.GlobSamples(pattern)...)
		all = append(all, regular.GlobSamples(strings.ReplaceAll(pattern, anyDepth, "deep/example"))[0])
		all = append(all, regular.GlobSamples(strings.NewReplacer("/**", "", "**/", "").Replace(pattern))[0])
	}
	add(p.pattern)
	for _, form := range p.guessed {
		all = append(all, regular.GlobSamples(joinSegments(form.Segments))[0])
	}
	all = append(all, strings.ToUpper(all[0]))
	for above := all[0]; p.ancestors && strings.Contains(above, "/"); {
		above = above[:strings.LastIndexByte(above, '/')]
		all = append(all, above, above+"/")
	}
	return texts(all...)
}

func (p *filePath) language() *regular.Language {
	if p.written == nil && p.exact != nil {
		var forms []string
		for _, form := range p.exact {
			forms = append(forms, formPattern(form.Segments))
		}
		p.written = regular.Whole(strings.Join(forms, "|"))
	}
	return p.written
}

func formPattern(segments []string) string {
	var b strings.Builder
	separator := ""
	for i, segment := range segments {
		switch {
		case segment == "/":
		case segment == anyDepth && i == 0 && len(segments) > 1:
			b.WriteString(`(?:.*/)?`)
			continue
		case segment == anyDepth && i == 0:
			b.WriteString(`.*`)
		case segment == anyDepth:
			b.WriteString(`(?:/[^/]+)*`)
		default:
			fmt.Fprint(&b, separator, regular.Glob(segment, `[^/]`))
		}
		separator = "/"
	}
	return b.String()
}

// tamePaths are those that have one reading.
var tamePaths = regular.Whole(`/?\.?[^\x00- /\\%.~:][^\x00- /\\%:]*(?:/\.?[^\x00- /\\%.:][^\x00- /\\%:]*)*`)
