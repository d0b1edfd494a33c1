package upstream

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

func TestADefaultIsALiteralInAnIdentity(t *testing.T) {
	withDefault := func(fallback string) Identity {
		return Identify(lang.Server{Command: []string{"db", "${DB_TOKEN:-" + fallback + "}", "${DB_MODE:-quick}"}})
	}
	t.Setenv("DB_TOKEN", "")
	t.Setenv("DB_MODE", "")
	staging, production := withDefault("staging"), withDefault("production")
	if slices.Equal(staging.Settings, production.Settings) ||
		!strings.HasPrefix(staging.Address, "db ${DB_TOKEN} quick in ") {
		t.Errorf("got %q and %q", staging, production)
	}
	t.Setenv("DB_TOKEN", "set")
	if !slices.Equal(withDefault("staging").Settings, withDefault("production").Settings) {
		t.Error("a default that is not in effect counts")
	}
}
