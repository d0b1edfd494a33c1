package lint

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/match"
)

// checkInheritEnv reports a glob that hands a server a credential which the policy gives to another.
func (c *checker) checkInheritEnv(name string, server lang.Server) {
	for i, pattern := range server.InheritEnv {
		glob := match.NewGlob(pattern)
		if _, byName := glob.Literal(); byName {
			continue
		}
		own, users := credentialVariables(server), c.credentialUsers()
		for _, variable := range sortedKeys(users) {
			_, replaced := server.Env[variable]
			intended := slices.Contains(own, variable) || slices.Contains(server.InheritEnv, variable)
			if !glob.Match(variable) || replaced || intended {
				continue
			}
			c.reportField([]string{"servers", name, "inherit_env", strconv.Itoa(i)}, Finding{
				ID: inheritedSecret, Severity: lang.Warning,
				Message: fmt.Sprintf("server %q inherits %s by %s, and that is a credential of %s",
					name, variable, pattern, users[variable]),
				Fix: fmt.Sprintf("list the variables that it needs; if %s is one, list it too", variable),
			})
			break
		}
	}
}

// credentialUsers maps each variable that has a credential to a server or provider that uses it.
func (c *checker) credentialUsers() map[string]string {
	users := map[string]string{}
	for _, name := range sortedKeys(c.doc.Providers) {
		for _, variable := range credentialVariables(lang.Server{Headers: c.doc.Providers[name].Headers}) {
			users[variable] = fmt.Sprintf("provider %q", name)
		}
	}
	for _, name := range c.serverNames {
		for _, variable := range credentialVariables(c.doc.Servers[name]) {
			users[variable] = fmt.Sprintf("server %q", name)
		}
	}
	return users
}

// credentialVariables returns the NAME of each ${NAME} that it, or the setting that it fills, marks as a credential.
func credentialVariables(s lang.Server) (names []string) {
	add := func(setting, text string) {
		for _, reference := range lang.EnvReference().FindAllString(text, -1) {
			if name, _, _ := lang.SplitEnvReference(reference); detect.NamesCredential(name) || detect.NamesCredential(setting) {
				names = append(names, name)
			}
		}
	}
	for _, settings := range []map[string]string{s.Headers, s.Env} {
		for setting, text := range settings {
			add(setting, text)
		}
	}
	for _, text := range append([]string{s.URL}, s.Command...) {
		add("", text)
	}
	if s.OAuth != nil {
		add("client_secret", s.OAuth.ClientSecret)
	}
	return names
}
