package upstream

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
)

func TestAnIdentityTellsServersApartAndOutlastsRotation(t *testing.T) {
	remote := func(header, value string) lang.Server {
		return lang.Server{URL: "https://a.example/mcp", Headers: map[string]string{header: value}}
	}
	child := func(args ...string) lang.Server { return lang.Server{Command: append([]string{"app"}, args...)} }
	withEnv := func(name string) lang.Server {
		return lang.Server{Command: []string{"app"}, Env: map[string]string{name: "${V}"}}
	}
	database := func(password, host string) string { return "postgres://app:" + password + "@" + host + "/db" }
	oauth := func(id, secret string) lang.Server {
		return lang.Server{URL: "https://a.example", OAuth: &lang.OAuth{ClientID: id, ClientSecret: secret}}
	}
	token := sample.Secret("github_token")
	for _, c := range []struct {
		server        lang.Server
		first, second string // the values of ${V}
		same          bool
	}{
		{lang.Server{URL: "${V}"}, "https://a.example/staging", "https://a.example/production", false},
		{child("--stage", "${V}"), "staging", "production", false},
		{lang.Server{Command: []string{"app"}, Dir: "${V}"}, "staging", "production", false},
		{remote("X-Tenant", "${V}"), "staging", "production", false},
		{withEnv("PROJECT_KEY"), "staging", "production", false},
		{withEnv("PWD"), "staging", "production", false},
		{withEnv("PRIVATE_KEY"), "./staging.pem", "./production.pem", false},
		{withEnv("DATABASE_URL"), database("first", "staging"), database("first", "production"), false},
		{withEnv("API_KEY"), "sk_test_1", "sk_live_1", false},
		{lang.Server{Command: []string{"app"}, InheritEnv: []string{"V*"}}, "staging", "production", false},
		{oauth("${V}", "s"), "staging", "production", false},

		{withEnv("DATABASE_URL"), database("first", "staging"), database("second", "staging"), true},
		{withEnv("API_KEY"), "sk_live_1", "sk_live_2", true},
		{withEnv("TOKEN"), "first", "second", true},
		{withEnv("GH"), token, token[:len(token)-2] + "Zq", true},
		{remote("Authorization", "Bearer ${V}"), "first", "second", true},
		{child("--password", "${V}"), "first", "second", true},
		{child("--api-key=${V}"), "first", "second", true},
		{lang.Server{Command: []string{"app"}, InheritEnv: []string{"V"}}, token, token[:len(token)-2] + "Zq", true},
		{lang.Server{Command: []string{"app"}, InheritEnv: []string{"W*"}}, "staging", "production", true},
		{oauth("id", "${V}"), "first", "second", true},
	} {
		t.Setenv("V", c.first)
		first := Identify(c.server)
		t.Setenv("V", c.second)
		if same := slices.Equal(first.Settings, Identify(c.server).Settings); same != c.same {
			t.Errorf("%+v with %s and %s: same = %v", c.server, c.first, c.second, same)
		}
		if c.same && strings.Contains(fmt.Sprint(first), c.first) {
			t.Errorf("%v has the credential %s", first, c.first)
		}
	}

	here := Identify(child())
	t.Chdir(t.TempDir())
	if slices.Equal(here.Settings, Identify(child()).Settings) {
		t.Error("the gateway's working directory makes no difference")
	}
}

func TestEachOAuthSettingChangesTheIdentity(t *testing.T) {
	seen := map[string]bool{}
	for _, o := range []*lang.OAuth{
		nil, {}, {Flow: lang.UserSignIn}, {Flow: lang.TokenExchange}, {Flow: lang.TokenExchange, Audience: "a"},
		{Resource: new("")}, {Resource: new("api://a")},
	} {
		settings := fmt.Sprintf("%q", Identify(lang.Server{URL: "https://a.example", OAuth: o}).Settings)
		if seen[settings] {
			t.Errorf("%+v has the identity of another", o)
		}
		seen[settings] = true
	}
}

func TestAnAddressHasNoSecret(t *testing.T) {
	t.Setenv("V", "https://ann:hidden@a.example/hidden?key=hidden")
	for want, server := range map[string]lang.Server{
		"https://a.example/…":       {URL: "${V}"},
		"https://a.example/staging": {URL: "https://ann:hidden@a.example/staging?key=hidden"},
		"app ${V} --password [redacted] --token=[redacted] db://ann@staging in ": {
			Command: []string{"app", "${V}", "--password", "hidden", "--token=hidden", "db://ann:hidden@staging"},
		},
	} {
		if got := Identify(server).Address; !strings.HasPrefix(got, want) || strings.Contains(got, "hidden") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
