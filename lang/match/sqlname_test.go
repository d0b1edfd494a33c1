package match

import (
	"strings"
	"testing"
)

// A restriction on such a name would silently match nothing.
func TestSQLNameRefusesInvisibleCharactersOutsideQuotes(t *testing.T) {
	for pattern, want := range map[string]bool{
		"salaries\u200b": true, "\ufeffhr.*": true, "hr.\u00a0salaries": true, "sala\u00adries": true,
		"\"salaries\u200b\"": false, "gehälter": false, "給与": false,
	} {
		_, err := splitSQLName(pattern)
		if (err != nil) != want || want && !strings.Contains(err.Error(), "invisible") {
			t.Errorf("%q: got %v, want a refusal: %v", pattern, err, want)
		}
	}
}
