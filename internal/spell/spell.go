// Package spell suggests corrections for misspelt names, for "did you mean" hints. Start at [Hint].
package spell

import (
	"fmt"
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest returns the known word that is most similar to word, or "" if none is close.
func Nearest(word string, known []string) string {
	const minScore, maxLength = 0.84, 200
	if len(word) > maxLength {
		return ""
	}
	best, bestScore := "", minScore
	for _, candidate := range known {
		score := smetrics.JaroWinkler(strings.ToLower(word), strings.ToLower(candidate), 0.7, 4)
		if score > bestScore || score == bestScore && candidate < best {
			best, bestScore = candidate, score
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` to end a message with, or "".
func Hint(word string, known []string) string {
	if near := Nearest(word, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}
