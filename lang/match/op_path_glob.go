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
	exact, folded []segments
	// guessed holds the patterns that only a restriction tries, all folded.
	guessed []segments
	// windows is set if a pattern names a drive.
	windows, ancestors, ignoreCase bool
}

// NewPathGlob compiles patterns, of which a path must fit one.
func NewPathGlob(patterns ...string) (*PathGlob, error) {
	g := &PathGlob{}
	for _, pattern := range patterns {
		if err := g.add(pattern); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func newPathGlobs(c lang.Clause) (test, error) {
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
		return fmt.Errorf("the path pattern %q has a {a,b} choice, which would be read as plain text: write a list of patterns", written)
	}
	pattern, _ = cleanPath(pattern)
	forms := spreadStars(pattern)
	if forms == nil {
		return fmt.Errorf("the path pattern %q has ** within a name more than four times: write /**/ between names", written)
	}
	for _, form := range forms {
		folded := splitPattern(foldPath(form))
		g.exact, g.folded = append(g.exact, splitPattern(form)), append(g.folded, folded)
		g.guessed = append(append(g.guessed, folded), folded.tails()...)
		if rest, ok := cutHome(form); ok {
			for _, home := range homes {
				g.guessed = append(g.guessed, splitPattern(strings.Replace(home, someone, "*", 1)+"/"+foldPath(rest)))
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

// spreadStars rewrites each ** within a name, so that ** is left only as a
// whole segment: a**b is a*b or a*/**/*b. It returns nil if there are too many.
func spreadStars(pattern string) []string {
	const maxForms = 16
	for strings.Contains(pattern, "***") {
		pattern = strings.ReplaceAll(pattern, "***", "**")
	}
	parts := strings.Split(pattern, "**")
	forms := parts[:1:1]
	for i, after := range parts[1:] {
		joints := []string{"*", "*/**/*"}
		if (parts[i] == "" || strings.HasSuffix(parts[i], "/")) && (after == "" || after[0] == '/') {
			joints = []string{"**"}
		} else if parts[i] == "" {
			joints = []string{"**/*"}
		}
		var next []string
		for _, form := range forms {
			for _, joint := range joints {
				next = append(next, form+joint+after)
			}
		}
		if forms = next; len(forms) > maxForms {
			return nil
		}
	}
	return forms
}

// Test reads a path in every way.
func (g *PathGlob) Test(path string) Outcome { return g.test(parseFilePath(path), false) }

func (g *PathGlob) read(s *Subject, at site) outcomes {
	if at.value.Kind() != jsonval.String {
		return Unreadable.alone()
	}
	p := s.paths.get(at.value.Text(), parseFilePath)
	return g.test(p, len(p.readings) > 1 && KindOf(at.key) == lang.KindURL).alone()
}

// test takes uri to mean that the argument is known to hold a URI, so that a
// file: URI in it is not also a relative path.
func (g *PathGlob) test(p *filePath, uri bool) Outcome {
	if p.overLimit {
		return overLimit
	}
	var o Outcome
	for _, r := range p.readings {
		switch {
		case uri && r.unparsed:
		case g.windows && hasDrive(r.exact) && strings.Contains(r.exact, `\`): // there, \ is never part of a name
		case g.ignoreCase:
			o |= answer(g.fits(g.folded, r.folded))
		default:
			o |= answer(g.fits(g.exact, r.exact))
		}
	}
	if o&Pass == 0 && slices.ContainsFunc(p.guesses, func(guess string) bool { return g.fits(g.guessed, guess) }) {
		o |= Pass
	}
	if p.unsafe {
		o |= Unsafe
	}
	return o
}

func (g *PathGlob) fits(patterns []segments, path string) bool {
	for i := range patterns {
		if patterns[i].match(path, g.ancestors) {
			return true
		}
	}
	return false
}
