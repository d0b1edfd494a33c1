package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
)

// Suggest returns a hint for an unknown name: the nearest known name if one is close, or else the list of choices.
func Suggest(word string, known []string) string {
	const maxShown = 24
	switch near := spell.Nearest(word, known); {
	case near != "":
		return fmt.Sprintf("did you mean %q?", near)
	case len(known) == 0:
		return "none is declared"
	case len(known) > maxShown:
		known = slices.Concat(known[:maxShown], []string{"…"})
	}
	return "use one of " + strings.Join(known, ", ")
}

// Quote shows a user's word in a message, cut short if it is long.
func Quote(word string) string { return `"` + plain.Line(plain.Cut(word, 60)) + `"` }
