package match

import (
	"path"
	"strings"
	"unicode/utf8"
)

// A search's wildcard names the files that it comes close to spelling out: `.en*` names .env, while `*.go` and `*` name no
// file in particular. That depends on the wildcard alone, and not on the pattern that it is tested against. So a pattern
// that has more files is named by more searches, which `diff` relies on.

// In a path, these noncharacters stand for the * and ? of a search.
const anyText, anyChar = "\ufdd0", "\ufdd1"

func hasSearchMark(s string) bool {
	return strings.Contains(s, anyText) || strings.Contains(s, anyChar)
}

// searchAllowance returns how many characters a name's wildcards may stand for: two more than it spells out, not counting
// its extension.
func searchAllowance(name string) int {
	if extension := path.Ext(name); !hasSearchMark(extension) {
		name = strings.TrimSuffix(name, extension)
	}
	spelt := utf8.RuneCountInString(name) - strings.Count(name, anyText) - strings.Count(name, anyChar)
	if spelt == 0 {
		return 0
	}
	return spelt + 2
}

// searchNames reports whether a name with marks names a file that matches g. A * stands for no dot, and for no whole
// extension: README.* is no search for *.env.
func searchNames(name string, g Glob) bool {
	allowance := searchAllowance(name)
	if allowance == 0 {
		return false
	}
	const star, one = '\ufdd0', '\ufdd1'
	pattern, search, never := []rune(g.pattern), []rune(name), allowance+1
	// row[j] is the fewest characters that wildcards supply where search[:j] meets the part of the pattern so far.
	row, previous := make([]int, len(search)+1), make([]int, len(search)+1)
	for i := 0; i <= len(pattern); i++ {
		row, previous = previous, row
		best := never
		for j := range row {
			cost := never
			if i == 0 && j == 0 {
				cost = 0
			}
			supplied := 0
			if j > 0 && search[j-1] == one {
				supplied = 1
			}
			if j > 0 && (search[j-1] == star || i < len(pattern) && pattern[i] == '*') {
				cost = min(cost, row[j-1]+supplied)
			}
			switch {
			case i == 0:
			case pattern[i-1] == '*':
				cost = min(cost, previous[j])
			case j < len(search) && search[j] == star && pattern[i-1] != '.' && (j < 2 || search[j-1] != '.'):
				cost = min(cost, previous[j]+1)
			}
			if i > 0 && j > 0 && pattern[i-1] != '*' && search[j-1] != star &&
				(pattern[i-1] == search[j-1] || pattern[i-1] == '?' || search[j-1] == one) {
				cost = min(cost, previous[j-1]+supplied)
			}
			row[j], best = cost, min(best, cost)
		}
		if best == never {
			return false
		}
	}
	return row[len(search)] < never
}
