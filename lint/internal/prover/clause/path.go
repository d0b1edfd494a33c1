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

// pathSet is an operand of `path_glob`.
type pathSet struct {
	pattern    string
	isTemplate bool   // the pattern has a placeholder
	root       string // set if the pattern starts at one of the call's folders
	except     []*pathSet
	// A form is the pattern split into segments: see [match.PathGlob.Forms]. Every rule tests a path against the
	// exact forms. A restriction also tries the guessed ones, which are case-folded. Both are nil if the pattern
	// names a Windows drive or share, or has a folder's placeholder that is not its first segment, or another that is.
	exact, guessed        []match.PathForm
	ancestors, ignoreCase bool
	// listIsWindows is set if any pattern of the clause names a drive or a share. All of the clause's patterns then read
	// a path differently.
	listIsWindows  bool
	cachedLanguage *regular.Language
	cachedSamples  []*jsonval.Value
}

const anyDepth = "**"

// The roots of the patterns that start at one of the call's folders. A placeholder's root is a slash and the
// placeholder. In a form, such a root is one segment that stands for any absolute path.
const underHome = "/~"

func pathOperands(c lang.Clause) (operands []operand) {
	except := exceptionsOf(c)
	for _, p := range pathSets(c) {
		p.except = except
		operands = append(operands, p)
	}
	return operands
}

func pathSets(c lang.Clause) (sets []*pathSet) {
	whole, _ := match.PathPatterns{Match: c.Texts(), Expands: c.Expands}.Compile()
	exact, _ := whole.Forms()
	for _, pattern := range c.Texts() {
		p := &pathSet{
			pattern: pattern, isTemplate: isTemplate(c, pattern),
			ancestors: c.Ancestors, ignoreCase: c.IgnoreCase, listIsWindows: exact == nil,
		}
		p.setForms()
		sets = append(sets, p)
	}
	return sets
}

func (p *pathSet) setForms() {
	pattern := p.pattern
	if p.isTemplate {
		pattern = withMarkedNames(pattern)
	}
	if first, _, _ := strings.Cut(pattern, "/"); isUnknownName(first) || isUnknownName(p.pattern) {
		return
	}
	if !p.isTemplate || match.Placeholders(pattern) == nil {
		p.exact, p.guessed = formsOf(pattern, "/")
		if match.StartsAtHome(pattern) && p.exact != nil {
			p.root = underHome
			for _, form := range p.exact {
				if match.StartsAtHome(form.Segments[0]) {
					_, guessed := formsOf("/"+strings.Join(form.Segments[1:], "/"), underHome)
					p.guessed = append(p.guessed, guessed[0])
				}
			}
		}
		return
	}
	if placeholder, rest, ok := cutPlaceholder(pattern); ok && (rest == "" || rest[0] == '/') {
		p.root = "/" + placeholder
		p.exact, p.guessed = formsOf("/"+strings.TrimLeft(rest, "/"), p.root)
	}
}

// formsOf returns the forms of a pattern, with the given root in place of "/".
func formsOf(pattern, root string) (exact, guessed []match.PathForm) {
	g, _ := match.NewPathGlob(pattern)
	exact, guessed = g.Forms()
	for _, form := range slices.Concat(exact, guessed) {
		if len(form.Segments) > 0 && form.Segments[0] == "/" {
			form.Segments[0] = root
		}
	}
	return exact, guessed
}

func isRoot(segment string) bool { return strings.HasPrefix(segment, "/") }

func (p *pathSet) subset(other operand) (must, may bool) {
	b, ok := other.(*pathSet)
	if !ok {
		return false, false
	}
	must, may = p.patternSubset(b)
	// Whatever the other operand excepts, this one must except too.
	isExcepted := func(theirs *pathSet) bool {
		return slices.ContainsFunc(p.except, func(ours *pathSet) bool {
			must, may := theirs.patternSubset(ours)
			return must && may
		})
	}
	if !must || !every(b.except, isExcepted) {
		return false, false
	}
	return must, may
}

// patternSubset is [pathSet.subset] without regard to exceptions.
func (p *pathSet) patternSubset(b *pathSet) (must, may bool) {
	switch {
	case p.ignoreCase != b.ignoreCase || p.listIsWindows != b.listIsWindows || p.ancestors && !b.ancestors:
		return false, false
	case p.pattern == b.pattern && p.isTemplate == b.isTemplate:
		return true, true
	case p.exact == nil || b.exact == nil || p.ignoreCase && !isASCII(p.pattern+b.pattern):
		return false, false
	}
	must = formsSubset(p.exact, b.exact, false)
	// If a placeholder has no value, every path may match.
	may = must && (!p.isTemplate || b.isTemplate && samePlaceholders(p.pattern, b.pattern)) &&
		formsSubset(p.guessed, b.guessed, true)
	if may && p.ancestors {
		may = formsSubset(withAncestors(p.guessed), withAncestors(b.guessed), true)
	}
	return must, may
}

// withAncestors returns the guessed forms to which `ancestors` applies: not the tails that start with a wildcard.
func withAncestors(forms []match.PathForm) []match.PathForm {
	return slices.DeleteFunc(slices.Clone(forms), func(f match.PathForm) bool {
		return f.Relative && strings.Trim(f.Segments[0], "*") == ""
	})
}

func isASCII(s string) bool { return !strings.ContainsFunc(s, func(r rune) bool { return r >= 0x80 }) }

// formsSubset reports whether each of the inner forms is a subset of one of the outer forms. The flag says whether the
// forms come from pathSet.guessed or from pathSet.exact.
func formsSubset(inner, outer []match.PathForm, guessed bool) bool {
	return !slices.ContainsFunc(inner, func(a match.PathForm) bool {
		return !slices.ContainsFunc(outer, func(b match.PathForm) bool { return formSubset(a, b, guessed, nil) })
	})
}

// formSubset lets a segment of b cover one of a only if mayCover, which may be nil, agrees.
func formSubset(a, b match.PathForm, guessed bool, mayCover func(i, j int) bool) bool {
	x, y := a.Segments, b.Segments
	if b.Relative && !a.Relative && len(x) > 0 && strings.ContainsAny(x[0], "/*?:") {
		return false
	}
	return subsumedBy(x, y, anyDepth, func(i, j int) bool {
		if mayCover != nil && !mayCover(i, j) {
			return false
		}
		if isRoot(x[i]) || isRoot(y[j]) {
			return x[i] == y[j]
		}
		// A restriction reads ~ as /home/USER or /Users/USER, where USER matches any segment of a pattern unless a **
		// comes before that segment. So USER can match x[i], and yet not match a y[j] that follows a **.
		isUserName := guessed && !a.Relative && !slices.Contains(x[:i], anyDepth) && (i == 1 && isRoot(x[0]) && x[0] != "/" ||
			i == 2 && (segmentsOverlap(x[1], "home") || segmentsOverlap(x[1], "users")))
		if isUserName && slices.Contains(y[:j], anyDepth) && strings.Trim(y[j], "*") != "" {
			return false
		}
		return segmentSubset(x[i], y[j])
	})
}

// disjoint's second result does not hold for a tool that runs in the call's cwd. A relative path then surely matches
// under the cwd, and a restriction still tries it under other folders.
func (p *pathSet) disjoint(other operand) (must, may bool) {
	b, ok := other.(*pathSet)
	if !ok || p.ancestors || p.exact == nil || b.exact == nil || p.listIsWindows || b.listIsWindows {
		return false, false
	}
	sameStart := p.root == b.root || !p.isTemplate && !b.isTemplate
	must = sameStart && !b.ancestors && !p.ignoreCase && !b.ignoreCase && allPairs(p.exact, b.exact, formsDisjoint)
	diverge := func(x, y match.PathForm) bool { return prefixesDisjoint(x.Segments, y, b.ancestors) }
	return must, b.root == "" && !b.isTemplate && allPairs(p.exact, b.guessed, diverge)
}

func formsDisjoint(a, b match.PathForm) bool {
	return !mayOverlap(a.Segments, b.Segments, anyDepth, func(x, y string) bool {
		return x == y || !isRoot(x) && !isRoot(y) && segmentsOverlap(x, y)
	})
}

func allPairs(some, others []match.PathForm, test func(a, b match.PathForm) bool) bool {
	return every(some, func(a match.PathForm) bool {
		return every(others, func(b match.PathForm) bool { return test(a, b) })
	})
}

// prefixesDisjoint reports whether the leading segments of two patterns prove that no path matches both, in any reading
// that a restriction tries. It compares up to the first wildcard of the first pattern, and returns false if that
// pattern is not absolute.
func prefixesDisjoint(a []string, b match.PathForm, bMatchesAncestors bool) bool {
	other := b.Segments
	if len(a) == 0 || a[0] != "/" || len(other) == 0 {
		return false
	}
	// An absolute path has a relative reading only if it is a file: URI that is read literally.
	if other[0] != "/" {
		return isPlainName(other[0]) && !strings.Contains(other[0], "file") && !bMatchesAncestors
	}
	for i := 1; i < min(len(a), len(other)) && isPlainName(a[i]) && other[i] != anyDepth; i++ {
		if !charGlob(match.Fold(a[i])).overlaps(parseGlob(other[i])) {
			return true
		}
	}
	return false
}

// isPlainName reports whether a name has no other spelling on any file system, apart from letter case.
func isPlainName(name string) bool {
	special := func(r rune) bool { return r <= ' ' || strings.ContainsRune(`*?:%~\`, r) }
	return isASCII(name) && !strings.ContainsFunc(name, special) && !strings.HasSuffix(name, ".")
}

func joinSegments(segments []string) string {
	return strings.Replace(strings.Join(segments, "/"), "//", "/", 1)
}

func (p *pathSet) samples() []*jsonval.Value {
	if p.cachedSamples == nil {
		p.cachedSamples = slices.Clip(p.newSamples())
	}
	return p.cachedSamples
}

func (p *pathSet) newSamples() []*jsonval.Value {
	var all []string
	add := func(pattern string) {
		if rest, ok := strings.CutPrefix(pattern, "**/"); ok {
			all = append(all, regular.GlobSamples("/workspace/"+rest)...)
		}
		all = append(all, regular.GlobSamples(pattern)...)
		all = append(all, regular.GlobSamples(strings.ReplaceAll(pattern, anyDepth, "deep/example"))[0])
		all = append(all, regular.GlobSamples(strings.NewReplacer("/**", "", "**/", "").Replace(pattern))[0])
	}
	add(p.example())
	for _, form := range p.guessed {
		if (len(form.Segments) == 0 || form.Segments[0] != p.root) && !slices.ContainsFunc(form.Segments, isUnknownName) {
			all = append(all, regular.GlobSamples(joinSegments(form.Segments))[0])
		}
	}
	all = append(all, strings.ToUpper(all[0]))
	for above := all[0]; p.ancestors && strings.Contains(above, "/"); {
		above = above[:strings.LastIndexByte(above, '/')]
		all = append(all, above, above+"/")
	}
	return stringValues(all...)
}

// example returns the pattern with example values in place of its placeholders.
func (p *pathSet) example() string {
	if p.isTemplate {
		return match.WithExampleValues(p.pattern)
	}
	return p.pattern
}

func (p *pathSet) language() *regular.Language {
	if p.cachedLanguage == nil && p.exact != nil {
		var forms []string
		exact, _ := formsOf(p.example(), "/")
		for _, form := range exact {
			forms = append(forms, formPattern(form.Segments))
		}
		p.cachedLanguage = regular.Anchored(strings.Join(forms, "|"))
	}
	return p.cachedLanguage
}

// formPattern translates the segments of a form into an RE2 pattern.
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
			fmt.Fprint(&b, separator, regular.GlobPattern(segment, `[^/]`))
		}
		separator = "/"
	}
	return b.String()
}

// unambiguousPaths are the paths that have only one reading.
var unambiguousPaths = regular.Anchored(`/?\.?[^\x00- /\\%.~:][^\x00- /\\%:]*(?:/\.?[^\x00- /\\%.:][^\x00- /\\%:]*)*`)
