package compiler

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
)

// checkServerAliases refuses a server that repeats, under another name, a server of an included directory. Rules match
// tools by server name, so a call through the second name would escape the included rules.
func (c *compilation) checkServerAliases(servers map[string]lang.Server) {
	if len(c.included) == 0 {
		return
	}
	written := c.root.Get("servers")
	isUsed := map[string]bool{} // by a server of an included directory
	for name, server := range servers {
		for _, ref := range lang.EnvReference().FindAllString(strings.Join(server.Templates(), " "), -1) {
			if variable, _, _ := lang.SplitEnvReference(ref); c.owner("servers", name) != c.own {
				isUsed[variable] = true
			}
		}
	}
	asSet := func(variable, fallback string) string {
		if isUsed[variable] {
			return "${" + variable + "}"
		}
		return fallback
	}
	// A variable that has a default may be set or not, so a server has an identity for each case.
	targets := map[string][][]string{}
	for name, server := range servers {
		text := server.URL + " " + strings.Join(server.Command, " ")
		targets[name] = [][]string{serverIdentity(lang.WithEnvDefaults(text))}
		if lang.WithEnvDefaults(text) != text {
			targets[name] = append(targets[name], serverIdentity(lang.ReplaceEnvDefaults(text, asSet)))
		}
	}
	for included := range written.Entries() {
		owner := c.owner("servers", included.Key)
		if owner == c.own {
			continue
		}
		for f := range written.Entries() {
			if slices.Contains(owner.closure, c.owner("servers", f.Key)) || !isAlias(targets[f.Key], targets[included.Key]) {
				continue
			}
			c.errs.Addf(f.Place, "server %q is a second name for %q, which an included directory declares at %s",
				f.Key, included.Key, included.Place).
				Hintf("the rules about %[1]s would not hold for it: use %[1]s, or declare this one beside it", included.Key)
		}
	}
}

// isAlias reports whether one of a server's identities has all the words of one of another's.
func isAlias(own, other [][]string) bool {
	for _, words := range own {
		lacks := func(word string) bool { return !slices.Contains(words, word) }
		for _, wanted := range other {
			if len(wanted) > 0 && !slices.ContainsFunc(wanted, lacks) {
				return true
			}
		}
	}
	return false
}

// versionSuffix matches the version or tag after the name of a package or an image.
var versionSuffix = lazyregexp.New(`(.)(@|==|:)(latest|v?[0-9][\w.+-]*)$`)

// serverIdentity splits a server's URL or command into normalised words. If server A has all the words of server B,
// then A counts as an alias of B, even if A adds a wrapper program or flags.
func serverIdentity(text string) (words []string) {
	for i, word := range strings.Fields(text) {
		word = strings.Trim(word, `"'`)
		if address, ok := normalizeURL(word); ok {
			words = append(words, address)
			continue
		}
		if strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			continue // a flag such as -y
		}
		if !strings.Contains(word, "://") { // in a URL, the suffix would be a port
			word = versionSuffix().ReplaceAllString(word, "$1")
		}
		word = path.Clean(strings.ReplaceAll(word, `\`, "/"))
		if i == 0 || path.Base(path.Dir(word)) == "bin" {
			word = strings.TrimSuffix(strings.ToLower(path.Base(word)), ".exe")
		}
		words = append(words, word)
	}
	return words
}

// normalizeURL drops the parts that servers commonly ignore: the scheme, default ports, user info, letter case and the
// query.
func normalizeURL(text string) (string, bool) {
	u, err := url.Parse(lang.EnvReference().ReplaceAllStringFunc(text, func(name string) string {
		return "env-" + name[2:len(name)-1]
	}))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", false
	}
	host, port := cmp.Or(append(match.HostsOf(u.Scheme+"://"+u.Host), u.Host)...), u.Port()
	if local, _ := match.NewHosts([]string{"localhost"}, nil); local.Test(u.Host) == match.Pass {
		host = "localhost"
	}
	port = strings.TrimLeft(port, "0")
	if port == "80" || port == "443" {
		port = ""
	}
	return strings.ToLower(fmt.Sprintf("%s:%s%s", host, port, path.Clean("/"+u.Path))), true
}
