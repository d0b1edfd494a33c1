package gateway

import (
	"path/filepath"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/shell"
)

func TestTheLoginCommandWorksAnywhereAndHasNoSecret(t *testing.T) {
	for _, c := range []struct {
		cfg  Config
		want []string
	}{
		{
			Config{State: "my state", PolicyArgs: []string{"--bundle", "/p/b.json"}},
			[]string{"--bundle", "/p/b.json", "--state", must.Get(filepath.Abs("my state"))},
		},
		{
			Config{State: sample.Secret("url_password"), PolicyArgs: []string{"/p"}, TokenKeys: []string{"key"}},
			[]string{"/p", "--state", "POSTGRES_URL", "--token-key", "TOKEN_KEY"},
		},
	} {
		want := shell.Join(append([]string{"mcpfw", "login", "crm"}, c.want...))
		if got := (&Gateway{cfg: c.cfg}).loginCommand("crm"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
