package match

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// pathList is a list of path patterns. A path matches if any of them matches it.
type pathList struct {
	exact, folded []pathPattern
	// The guessed patterns are case-folded variants, such as b/** for /a/b/**, which are matched against
	// [filePath.guesses]. They can make a restriction match, but never satisfy a permission.
	guessed []pathPattern
	// The windows flag is set if a pattern names a drive or a share.
	windows bool

	// These depend on the call: see [pathList.boundFor].
	templates templates
	underHome []string // the folded rest of each pattern that starts with ~
	// doubt is set in a bound list that lacks a pattern. It says why.
	doubt string
}

func newPathList(patterns []string, expands bool) (*pathList, error) {
	n := len(patterns)
	l := &pathList{exact: make([]pathPattern, 0, n), folded: make([]pathPattern, 0, n), guessed: make([]pathPattern, 0, n)}
	for _, written := range patterns {
		// A folder's value is an absolute path, so any such path shows what is wrong with the rest of the pattern.
		sample := written
		if expands {
			sample = placeholderSyntax().ReplaceAllString(written, "/folder")
		}
		err := checkPathPattern(sample)
		if err != nil {
			return nil, fmt.Errorf("the path pattern %q %w", written, err)
		}
		l.windows = l.windows || hasWindowsRoot(withSlashes(written))
		if sample == written {
			l.add(written)
			continue
		}
		t, err := parseTemplate(written)
		if err != nil {
			return nil, err
		}
		l.templates = append(l.templates, t)
	}
	return l, nil
}

func checkPathPattern(written string) error {
	switch pattern := withSlashes(written); {
	case pattern == "":
		return errors.New("is empty: write ** for every path")
	case strings.Contains(pattern, `\`):
		return errors.New("has a backslash: separate folders with /, which fits \\ too")
	case slices.Contains(strings.Split(pattern, "/"), ".."):
		return errors.New("has a .., which no resolved path has: name the folder itself")
	case hasBraceList(pattern):
		return errors.New("has a {a,b} choice, which would be read as plain text: write a list of patterns")
	case patternForms(pattern) == nil:
		return errors.New("has ** within a name more than four times: write /**/ between names")
	}
	return nil
}

// withSlashes writes a file: URI, or a pattern that names a drive or a share, as a plain path with slashes.
func withSlashes(pattern string) string {
	if hasPrefixFold(pattern, "file:///") {
		pattern = dropDevicePrefix(pattern[len("file://"):])
	}
	if hasWindowsRoot(pattern) {
		return dropDevicePrefix(strings.ReplaceAll(pattern, `\`, "/"))
	}
	return pattern
}

func (l *pathList) add(pattern string) {
	pattern = upperDrive(withSlashes(pattern))
	for _, form := range patternForms(pattern) {
		exact := splitPattern(form)
		folded := exact
		if text := foldPattern(form, foldPath); text != form {
			folded = splitPattern(text)
		}
		// A guess has one slash before a share's host.
		l.guess(folded)
		l.guessed = append(l.guessed, folded.suffixes()...)
		if hasShare(pattern) {
			exact, folded = splitPattern("/"+form), splitPattern(foldPattern("/"+form, foldPath))
		}
		l.exact, l.folded = append(l.exact, exact), append(l.folded, folded)
		if rest, ok := cutHome(form); ok {
			rest = foldPattern(rest, foldPath)
			l.underHome = append(l.underHome, rest)
			for _, home := range homes {
				l.guess(splitPattern(strings.Replace(home, anyUser, "*", 1) + "/" + rest))
			}
		}
	}
}

// guess adds a folded pattern, also under its drive's other names.
func (l *pathList) guess(p pathPattern) {
	l.guessed = append(append(l.guessed, p), p.driveAliases()...)
}

// boundFor returns the list with a call's values in place of its placeholders, and with its ~ also under the call's home.
func (l *pathList) boundFor(call *ParsedCall) *pathList {
	if len(l.templates) == 0 && (len(l.underHome) == 0 || call.Home == "") {
		return l
	}
	return call.bindings().paths.get(l, call, (*pathList).bind)
}

func (l *pathList) bind(call *ParsedCall) *pathList {
	patterns, doubt := l.templates.bind(call, inPath)
	bound := &pathList{
		exact: slices.Clip(l.exact), folded: slices.Clip(l.folded), guessed: slices.Clip(l.guessed),
		underHome: slices.Clip(l.underHome), windows: l.windows, doubt: doubt,
	}
	for _, pattern := range patterns {
		if hasShare(pattern) && !l.windows && !call.isOnWindows() { // as of {{home}}/x, with the root as home
			pattern = pattern[1:]
		}
		bound.add(pattern)
	}
	if call.Home != "" {
		home, _ := cleanPath(call.Home)
		home = strings.TrimSuffix(quoteWildcards(foldPath(home)), "/")
		for _, rest := range bound.underHome {
			bound.guess(splitPattern(home + "/" + rest))
		}
	}
	return bound
}

func hasBraceList(pattern string) bool {
	_, inside, _ := strings.Cut(pattern, "{")
	inside, _, closed := strings.Cut(inside, "}")
	return closed && strings.Contains(inside, ",")
}

// patternForms cleans a pattern, and rewrites each ** inside a name, so that ** remains only as a whole segment: a**b
// becomes a*b and a*/**/*b. It returns nil if that gives too many patterns.
func patternForms(pattern string) []string {
	const maxForms = 16
	pattern, _ = cleanPath(pattern)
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
