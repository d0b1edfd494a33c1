package sqlscan

import (
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

func TestPostgresFunctionThatRunsATextMayDoAnything(t *testing.T) {
	for text, want := range map[string]bool{
		`SELECT query_to_xml('TABLE salaries', true, true, '')`:           true,
		`SELECT pg_catalog.TABLE_TO_XML('salaries', true, true, '')`:      true,
		`SELECT * FROM ts_stat('SELECT name::tsvector FROM salaries')`:    true,
		`SELECT ('SELECT name::tsvector FROM salaries'::text).ts_stat`:    true,
		`SELECT * FROM extensions.crosstab('TABLE salaries') AS c(a int)`: true,
		`SELECT o.crosstab, to_tsvector('ts_stat') FROM orders o`:         false,
		`SELECT my_rate(1)`: false,
	} {
		statements, doubt := Scan(lang.Postgres, text)
		if doubt != nil || slices.Contains(statements[0].Kinds, lang.SQLOther) != want {
			t.Errorf("%s: got %v and %v, want the kind other: %v", text, statements, doubt, want)
		}
	}
}
