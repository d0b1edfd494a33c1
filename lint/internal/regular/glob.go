package regular

import (
	"regexp"
	"strings"
)

// GlobPattern translates a glob into an RE2 pattern. anyChar is the pattern for one character that `*` and `?`
// may match.
func GlobPattern(glob, anyChar string) string {
	var b strings.Builder
	for _, r := range glob {
		switch r {
		case '*':
			b.WriteString(anyChar + "*")
		case '?':
			b.WriteString(anyChar)
		default:
			b.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return b.String()
}

// GlobSamples returns a few readable strings that the glob matches.
func GlobSamples(glob string) []string {
	if !strings.ContainsAny(glob, "*?") {
		return []string{glob}
	}
	return []string{
		strings.NewReplacer("**", "example", "*", "example", "?", "x").Replace(glob),
		strings.NewReplacer("**", "other", "*", "other", "?", "y").Replace(glob),
	}
}
