package lint

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

func (c *checker) checkOAuth(name string, server lang.Server) {
	o := server.OAuth
	if o == nil {
		return
	}
	report := func(id string, severity lang.Severity, field, problem, fix string) {
		c.reportField(append([]string{"servers", name}, strings.Split(field, " ")...),
			Finding{ID: id, Severity: severity, Message: fmt.Sprintf("server %q %s", name, problem), Fix: fix})
	}
	// A secret that is written out has a finding of its own.
	c.checkVariables(map[string]string{"token_url": o.TokenURL, "client_id": o.ClientID, "audience": o.Audience},
		"servers", name, "oauth")
	// The gateway's own token often goes through a service mesh, which encrypts it.
	severity := lang.Warning
	if o.Flow == lang.ClientCredentials {
		severity = lang.Info
	}
	if isPlainHTTP(server.URL) {
		report(plainHTTP, severity, "url", "gets its access tokens over plain HTTP", "write https:// in `url`")
	}
	if isPlainHTTP(o.TokenURL) {
		report(plainHTTP, severity, "oauth token_url", "has a `token_url` on plain HTTP, which carries secrets and tokens",
			"write https:// in `token_url`")
	}
	for _, header := range sortedKeys(server.Headers) {
		if strings.EqualFold(header, "Authorization") {
			report(looseOAuth, severity, "headers "+header, "has both `oauth` and the header "+header+
				", which the access token replaces", "remove one of the two")
		}
	}
	if o.Flow == lang.UserSignIn && o.ClientSecret != "" && o.TokenURL == "" {
		report(looseOAuth, lang.Info, "oauth client_secret", "itself names where its `client_secret` goes at the first sign-in",
			"write its token endpoint as `token_url`")
	}
	if o.Flow != lang.TokenExchange {
		return
	}
	if o.Audience == "" && o.Resource != nil && *o.Resource == "" && len(o.Scopes) == 0 {
		report(looseOAuth, lang.Warning, "oauth resource",
			"asks for a token with no `audience`, `resource` or `scopes`, which may be good for other services too",
			"give its name at the identity provider as `audience`")
	}
	if agents := c.doc.Agents(); !slices.ContainsFunc(agents, c.hasToken) {
		if len(agents) == 0 {
			severity = lang.Info // The directory may be meant to be included by one that declares them.
		}
		report(missingClaim, severity, "oauth flow", "exchanges the caller's token, but no agent has one, so every call fails",
			"declare a caller with `claims`, or use `flow: user`")
	}
}

// isPlainHTTP reports whether an address is known to be unencrypted, and to leave the machine.
func isPlainHTTP(address string) bool {
	address = lang.WithEnvDefaults(address)
	u, err := url.Parse(lang.EnvReference().ReplaceAllString(address, "1"))
	if err != nil || u.Scheme != "http" || strings.HasPrefix(address[len("http:"):], "//${") {
		return false
	}
	local, err := match.NewHosts([]string{"localhost"}, nil)
	return err == nil && local.Test("http://"+u.Host) != match.Pass
}
