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
	targets := map[string][]string{}
	for name, server := range servers {
		targets[name] = serverIdentity(server)
	}
	for included := range written.Entries() {
		owner, wanted := c.owner("servers", included.Key), targets[included.Key]
		if owner == c.own || len(wanted) == 0 {
			continue
		}
		for f := range written.Entries() {
			lacks := func(word string) bool { return !slices.Contains(targets[f.Key], word) }
			if slices.Contains(owner.closure, c.owner("servers", f.Key)) || slices.ContainsFunc(wanted, lacks) {
				continue
			}
			c.errs.Addf(f.Place, "server %q is a second name for %q, which an included directory declares at %s",
				f.Key, included.Key, included.Place).
				Hintf("the rules about %[1]s would not hold for it: use %[1]s, or declare this one beside it", included.Key)
		}
	}
}

// versionSuffix matches the version or tag after the name of a package or an image.
var versionSuffix = lazyregexp.New(`(.)(@|==|:)(latest|v?[0-9][\w.+-]*)$`)

// serverIdentity splits a server's URL or command into normalised words. If server A has all the words of server B,
// then A counts as an alias of B, even if A adds a wrapper program or flags.
func serverIdentity(server lang.Server) (words []string) {
	for i, word := range strings.Fields(server.URL + " " + strings.Join(server.Command, " ")) {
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
		word = path.Clean(strings.ReplaceAll(lang.WithEnvDefaults(word), `\`, "/"))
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
	u, err := url.Parse(lang.EnvReference().ReplaceAllStringFunc(lang.WithEnvDefaults(text), func(name string) string {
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
