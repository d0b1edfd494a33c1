package regular

import (
	"regexp"
	"strings"
)

// Glob writes a glob as a pattern, in which wild stands for any one character that `*` and `?` may take.
func Glob(glob, wild string) string {
	var b strings.Builder
	for _, r := range glob {
		switch r {
		case '*':
			b.WriteString(wild + "*")
		case '?':
			b.WriteString(wild)
		default:
			b.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return b.String()
}

// GlobSamples lists a few texts that a glob matches and that read well.
func GlobSamples(glob string) []string {
	if !strings.ContainsAny(glob, "*?") {
		return []string{glob}
	}
	return []string{
		strings.NewReplacer("**", "example", "*", "example", "?", "x").Replace(glob),
		strings.NewReplacer("**", "other", "*", "other", "?", "y").Replace(glob),
	}
}
