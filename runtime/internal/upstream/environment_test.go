package upstream

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

func TestWhatAChildInherits(t *testing.T) {
	const state = "postgres://gateway@db.example/state"
	for name, value := range map[string]string{
		"AWS_PROFILE": "staging", "AWS_REGION": "north", "KUBECONFIG": "/k", "OTHER": "o",
		"https_proxy": "p", "NO_PROXY": "n", "NODE_EXTRA_CA_CERTS": "/ca", "NODE_TLS_REJECT_UNAUTHORIZED": "0",
		"MCPFW_APPROVAL_KEY": "the-gateways-key", "Mcpfw_Other": "m", "MODE": "m", "MY_COPY": "key=the-gateways-key",
		"PGHOST": "h", "PGPASSWORD": "p", "PG_URL": state, "OTEL_EXPORTER_OTLP_HEADERS": "h", "OTEL_SERVICE_NAME": "s",
		"MCPFW_TOKEN_KEY": "the-new-one, the-old-one", "MY_OLD": "the-old-one", "PGSSLKEY": "/k", "PGSERVICEFILE": "/s",
		"DB_PASS": "open sesame", "DB_URL": "postgres://gateway:" + "open%20sesame@db.example", "DB_NAME": "state",
		"OTEL_EXPORTER_OTLP_CLIENT_KEY": "/k", "OTEL_EXPORTER_OTLP_ENDPOINT": "https://otel.example?api_key=k",
	} {
		t.Setenv(name, value)
	}
	for _, c := range []struct {
		inherit, state string
		env            map[string]string
		has, lacks     string
	}{
		{has: "https_proxy NO_PROXY NODE_EXTRA_CA_CERTS PATH", lacks: "AWS_PROFILE NODE_TLS_REJECT_UNAUTHORIZED"},
		{inherit: "AWS_* KUBECONFIG", has: "AWS_PROFILE=staging AWS_REGION KUBECONFIG", lacks: "OTHER"},
		{inherit: "AWS_*", env: map[string]string{"AWS_PROFILE": "own"}, has: "AWS_PROFILE=own", lacks: "AWS_PROFILE=staging"},
		{env: map[string]string{"HTTPS_PROXY": "own"}, has: "HTTPS_PROXY=own", lacks: "https_proxy"},
		{inherit: "* MCPFW_APPROVAL_KEY", has: "MODE", lacks: "MCPFW_APPROVAL_KEY Mcpfw_Other MY_COPY MY_OLD"},
		{inherit: "OTEL_*", has: "OTEL_SERVICE_NAME", lacks: "OTEL_EXPORTER_OTLP_HEADERS"},
		{inherit: "OTEL_*", lacks: "OTEL_EXPORTER_OTLP_CLIENT_KEY OTEL_EXPORTER_OTLP_ENDPOINT"},
		{inherit: "DB_*", has: "DB_PASS DB_URL"},
		{inherit: "DB_*", state: os.Getenv("DB_URL") + "/state", has: "DB_NAME", lacks: "DB_PASS DB_URL"},
		{inherit: "DB_*", state: state + "?password=open+sesame", has: "DB_NAME", lacks: "DB_PASS"},
		{inherit: "PG*", has: "PGHOST PGPASSWORD"},
		{inherit: "PG*", state: state, has: "PGHOST", lacks: "PGPASSWORD PG_URL PGSSLKEY PGSERVICEFILE"},
		{inherit: "PGPASSWORD", state: state, has: "PGPASSWORD"},
	} {
		s := New("s", lang.Server{InheritEnv: strings.Fields(c.inherit), Env: c.env}, Options{State: c.state})
		env := s.childEnvironment(&expander{server: s})
		for want, entries := range map[bool]string{true: c.has, false: c.lacks} {
			for _, entry := range strings.Fields(entries) {
				got := slices.ContainsFunc(env, func(e string) bool { return e == entry || strings.HasPrefix(e, entry+"=") })
				if got != want {
					t.Errorf("with %q and %v, whether it has %s = %v", c.inherit, c.env, entry, got)
				}
			}
		}
	}
}

func TestACommandWithoutAStateKeepsThePasswordOfTheGateways(t *testing.T) {
	all := environment{"MCPFW_STATE": "postgres://db.example/state", "PGPASSWORD": "p", "PGHOST": "h"}
	if got := all.inheritedBy(lang.Server{InheritEnv: []string{"PG*"}}, ""); len(got) != 1 || got["PGHOST"] == "" {
		t.Errorf("got %v", got)
	}
}

func TestInheritedCredentialsAreMasked(t *testing.T) {
	t.Setenv("APP_KEY", "plain words")
	t.Setenv("APP_REGION", "eu-north-1")
	t.Setenv("ALL_PROXY", "socks5://ann:"+"open-sesame@proxy.example")
	config := shell(t, `echo "error: $APP_KEY, open-sesame in $APP_REGION" >&2`)
	config.InheritEnv = []string{"APP_*"}
	_, err := List(t.Context(), "s", config, Options{})
	if err == nil || !strings.HasSuffix(err.Error(), "error: ${APP_KEY}, ${ALL_PROXY} in eu-north-1") {
		t.Errorf("got %v", err)
	}
}
