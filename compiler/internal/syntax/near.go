package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
)

// Suggest words a hint for a name that is not among the known ones: the likely
// word if there is one, else the choices.
func Suggest(word string, known []string) string {
	const shown = 24
	switch near := spell.Nearest(word, known); {
	case near != "":
		return fmt.Sprintf("did you mean %q?", near)
	case len(known) == 0:
		return "none is declared"
	case len(known) > shown:
		known = slices.Concat(known[:shown], []string{"…"})
	}
	return "use one of " + strings.Join(known, ", ")
}

// Quote shows a user's word in a message, cut short if it is long.
func Quote(word string) string { return `"` + plain.Line(plain.Cut(word, 60)) + `"` }
