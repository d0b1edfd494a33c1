package match

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func init() {
	register(Operator{
		Name: lang.OpPathGlob, Reads: ReadsText, Kind: lang.KindPath, Patterns: true, Ancestors: true, compile: newPathGlobs,
	})
}

// PathGlob is the operator `path_glob` with its patterns.
type PathGlob struct {
	exact, folded []pathPattern
	// The guessed patterns are case-folded variants, such as b/** for /a/b/**, which are matched against
	// [filePath.guesses]. They can make a restriction match, but never satisfy a permission.
	guessed []pathPattern
	// The windows flag is set if a pattern names a drive.
	windows, ancestors, ignoreCase bool
}

// NewPathGlob compiles a list of patterns. A path matches if any pattern in the list matches it.
func NewPathGlob(patterns ...string) (*PathGlob, error) {
	g := &PathGlob{}
	for _, pattern := range patterns {
		if err := g.add(pattern); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func newPathGlobs(c lang.Clause) (valueTest, error) {
	g, err := NewPathGlob(c.Texts()...)
	if err == nil {
		g.ancestors, g.ignoreCase = c.Ancestors, c.IgnoreCase
	}
	return g, err
}

func (g *PathGlob) add(written string) error {
	pattern := written
	if hasPrefixFold(pattern, "file:///") {
		pattern = dropDevicePrefix(pattern[len("file://"):])
	}
	if hasDrive(pattern) {
		g.windows, pattern = true, strings.ReplaceAll(pattern, `\`, "/")
	}
	switch {
	case pattern == "":
		return errors.New("a path pattern is empty: write ** for every path")
	case strings.Contains(pattern, `\`):
		return fmt.Errorf("the path pattern %q has a backslash: separate folders with /, which fits \\ too", written)
	case slices.Contains(strings.Split(pattern, "/"), ".."):
		return fmt.Errorf("the path pattern %q has a .., which no resolved path has: name the folder itself", written)
	case hasBraceList(pattern):
		return fmt.Errorf("the path pattern %q has a {a,b} choice, which would be read as plain text: "+
			"write a list of patterns", written)
	}
	pattern, _ = cleanPath(pattern)
	forms := expandDoubleStars(pattern)
	if forms == nil {
		return fmt.Errorf("the path pattern %q has ** within a name more than four times: write /**/ between names", written)
	}
	for _, form := range forms {
		folded := splitPattern(foldPath(form))
		g.exact, g.folded = append(g.exact, splitPattern(form)), append(g.folded, folded)
		g.guessed = append(append(g.guessed, folded), folded.suffixes()...)
		if rest, ok := cutHome(form); ok {
			for _, home := range homes {
				g.guessed = append(g.guessed, splitPattern(strings.Replace(home, anyUser, "*", 1)+"/"+foldPath(rest)))
			}
		}
	}
	return nil
}

func hasBraceList(pattern string) bool {
	_, inside, _ := strings.Cut(pattern, "{")
	inside, _, closed := strings.Cut(inside, "}")
	return closed && strings.Contains(inside, ",")
}

// expandDoubleStars rewrites each ** inside a name, so that ** remains only as a whole segment: a**b becomes a*b and
// a*/**/*b. It returns nil if that gives too many patterns.
func expandDoubleStars(pattern string) []string {
	const maxForms = 16
	for strings.Contains(pattern, "***") {
		pattern = strings.ReplaceAll(pattern, "***", "**")
	}
	parts := strings.Split(pattern, "**")
	forms := parts[:1:1]
	for i, after := range parts[1:] {
		replacements := []string{"*", "*/**/*"}
		if (parts[i] == "" || strings.HasSuffix(parts[i], "/")) && (after == "" || after[0] == '/') {
			replacements = []string{"**"}
		} else if parts[i] == "" {
			replacements = []string{"**/*"}
		}
		var next []string
		for _, form := range forms {
			for _, replacement := range replacements {
				next = append(next, form+replacement+after)
			}
		}
		forms = next
		if len(forms) > maxForms {
			return nil
		}
	}
	return forms
}

// Test returns the outcome for all readings of a path.
func (g *PathGlob) Test(path string) Outcome { return g.test(parseFilePath(path), false) }

func (g *PathGlob) read(s *Subject, at site) outcomeSet {
	if at.value.Kind() != jsonval.String {
		return Unreadable.asSet()
	}
	p := s.paths.get(at.value.Text(), parseFilePath)
	if p.overLimit {
		return s.overLimit(pathOverLimit)
	}
	return g.test(p, len(p.readings) > 1 && KindOf(at.key) == lang.KindURL).asSet()
}

// test returns the outcome for all readings of a parsed path. If isURIArg is set, the argument is known to be a URI, so
// a value such as file:///etc is not also read as a relative path.
func (g *PathGlob) test(p *filePath, isURIArg bool) Outcome {
	if p.overLimit {
		return overLimit
	}
	var o Outcome
	for _, r := range p.readings {
		switch {
		case isURIArg && r.unparsed:
		case g.windows && hasDrive(r.exact) && strings.Contains(r.exact, `\`): // on Windows, \ is always a separator
		case g.ignoreCase:
			o |= passIf(g.matches(g.folded, r.folded))
		default:
			o |= passIf(g.matches(g.exact, r.exact))
		}
	}
	if o&Pass == 0 && slices.ContainsFunc(p.guesses, func(guess string) bool { return g.matches(g.guessed, guess) }) {
		o |= Pass
	}
	if p.unsafe {
		o |= Unsafe
	}
	return o
}

func (g *PathGlob) matches(patterns []pathPattern, path string) bool {
	for i := range patterns {
		if patterns[i].match(path, g.ancestors) {
			return true
		}
	}
	return false
}
