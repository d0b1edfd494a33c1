package sqlscan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

// describe returns `KINDS | TABLES | FUNCTIONS` for each statement, sorted and without the harmless functions.
func describe(dialect lang.SQLDialect, text string) string {
	statements, doubt := Scan(dialect, text)
	if doubt != nil {
		words := map[Cause]string{NotSQL: "not SQL", Ambiguous: "ambiguous", Unknown: "unknown", OverLimit: "limit"}
		return words[doubt.Cause]
	}
	list := func(names []Name) string {
		var all []string
		for _, name := range names {
			all = append(all, strings.TrimPrefix(name.Schema+"/"+name.Name, "/"))
		}
		slices.Sort(all)
		return strings.Join(all, " ")
	}
	var all []string
	for _, s := range statements {
		kinds := strings.Trim(fmt.Sprint(slices.Sorted(slices.Values(s.Kinds))), "[]")
		functions := slices.DeleteFunc(s.Functions, DialectOf(dialect).Harmless)
		line := strings.Join([]string{kinds, list(s.Tables), list(functions)}, " | ")
		all = append(all, strings.Join(strings.Fields(strings.TrimRight(line, " |")), " "))
	}
	return strings.Join(all, "; ")
}

func check(t *testing.T, dialect lang.SQLDialect, textsByWant map[string][]string) {
	t.Helper()
	for want, texts := range textsByWant {
		for _, text := range texts {
			if got := describe(dialect, text); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}
