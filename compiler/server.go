package compiler

import (
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
)

func (c *compilation) server(f syntax.Field) lang.Server {
	n := f.Value
	s := lang.Server{
		URL:      c.url(n.Get("url")),
		Headers:  c.headers(n.Get("headers")),
		Command:  c.command(n.Get("command")),
		Env:      buildMap(n.Get("env"), c.envVariable),
		Dir:      c.template(n.Get("dir")),
		Timeout:  c.duration(n.Get("timeout"), 0),
		Disabled: !n.Get("enabled").Bool(true),
		Pinned:   n.Get("pinned").Bool(true),

		OAuth:          c.oauth(n.Field("oauth")),
		CAFile:         c.template(n.Get("ca_file")),
		CACertificates: c.caCertificates(n.Get("ca_file")),
		InheritEnv:     c.inheritEnv(n.Get("inherit_env")),
		KeepPinnedText: c.globs(n.Get("keep_pinned_text")),
		Coerce:         n.Get("coerce").Bool(false),
	}
	for f := range n.Get("headers").Entries() {
		s.ExpandsHeaders = s.ExpandsHeaders || match.Placeholders(f.Value.Text) != nil
		if _, err := match.ParseHeader(f.Value.Text); err != nil {
			c.reportMatcherError(f.Value.Place, err)
		}
	}
	switch {
	case s.URL == "" && s.Command == nil:
		c.errs.Addf(f.Place, "server %q is missing the field \"url\" or \"command\"", f.Key).
			Hintf("add `url: https://…` for a server on HTTP, or `command: [program, argument]` for one on stdio")
	case s.URL != "" && s.Command != nil:
		c.errs.Addf(n.Field("command").Place, "server %q has both url and command", f.Key).Hintf("keep one")
	case s.URL != "":
		c.refuseKeys(n, "a server with `command`", "env", "inherit_env", "dir")
	default:
		c.refuseKeys(n, "a server with `url`", "headers", "oauth", "ca_file")
	}
	if !s.Pinned {
		c.refuseKeys(n, "a pinned server", "read_only", "keep_pinned_text", "coerce")
	}
	return s
}

// refuseKeys reports a mistake if n has any of the keys, because they would have no effect there. validFor tells the
// user where the keys belong, such as "a pinned server".
func (c *compilation) refuseKeys(n *syntax.Node, validFor string, keys ...string) {
	for _, key := range keys {
		if f := n.Field(key); f != nil {
			c.errs.Addf(f.Place, "%s has no effect here", key).Hintf("it is for %s: remove it, or change that", validFor)
			return
		}
	}
}

func (c *compilation) command(n *syntax.Node) []string {
	words := n.Strings()
	if len(words) > 0 && words[0] == "" {
		c.errs.Addf(n.Place, "the command names no program").Hintf("write a list, as in `command: [npx, -y, some-server]`")
	}
	// A program's path may contain a space, so refuse only text that is clearly a command line.
	if len(words) == 1 {
		program, rest, ok := strings.Cut(words[0], " ")
		if ok && (!strings.ContainsAny(program, `/\`) || strings.HasPrefix(rest, "-")) {
			c.errs.Addf(n.Place, "the command is one word with spaces in it, and no shell splits it").
				Hintf("write a list, as in `command: [npx, -y, some-server]`")
		}
	}
	return words
}

var variableName = lazyregexp.New(`^[^=\x00\s]+$`)

// template returns the text of n, after checking the syntax of its ${NAME} environment references. n may be nil. The
// error never quotes the text, which may be a credential.
func (c *compilation) template(n *syntax.Node) string {
	if strings.Contains(lang.EnvReference().ReplaceAllString(n.Str(), "x"), "${") {
		c.errs.Addf(n.Place, "a reference to the environment is not well formed").
			Hintf("write ${NAME} or ${NAME:-default}, with only letters, digits and _ in the name")
	}
	return n.Str()
}

func (c *compilation) envVariable(f syntax.Field) string {
	if !variableName().MatchString(f.Key) {
		c.errs.Addf(f.Place, "not a valid name of a variable").Hintf("write `NAME: value`, with no space or = in the name")
	}
	return c.template(f.Value)
}

func (c *compilation) url(n *syntax.Node) string {
	text := c.template(n)
	if n == nil || strings.HasPrefix(text, "${") {
		return text
	}
	u, err := url.Parse(lang.EnvReference().ReplaceAllString(text, "1"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		c.errs.Addf(n.Place, "not a valid HTTP URL").Hintf("write it in full, as https://mail.example.com/mcp")
	}
	return text
}

func (c *compilation) headers(n *syntax.Node) map[string]string {
	seen := map[string]bool{}
	return buildMap(n, func(f syntax.Field) string {
		switch name := http.CanonicalHeaderKey(f.Key); {
		case !httpguts.ValidHeaderFieldName(f.Key):
			c.errs.Addf(f.Place, "not a valid name of a header").
				Hintf("write `Name: value`, with letters, digits and - in the name")
		case !httpguts.ValidHeaderFieldValue(f.Value.Text):
			c.errs.Addf(f.Value.Place, "header %s holds a line break or a control character", f.Key).
				Hintf("write it on one line")
		case seen[name]:
			c.errs.Addf(f.Place, "duplicate header %s", f.Key).Hintf("the names of headers ignore case: keep one")
		default:
			seen[name] = true
		}
		return c.template(f.Value)
	})
}

func (c *compilation) provider(f syntax.Field) lang.Provider {
	n := f.Value
	return lang.Provider{
		API: enum[lang.ProviderAPI](n.Get("api")), URL: c.url(n.Get("url")),
		Headers: c.headers(n.Get("headers")), Prices: buildList(n.Get("prices"), c.price),
	}
}

func (c *compilation) price(n *syntax.Node) lang.Price {
	optional := func(key string) *lang.Amount {
		if n.Get(key) == nil {
			return nil
		}
		return new(c.amount(n.Get(key)))
	}
	return lang.Price{
		Model: n.Get("model").Strings(), Input: c.amount(n.Get("input")), Output: c.amount(n.Get("output")),
		CacheRead: optional("cache_read"), CacheWrite: optional("cache_write"),
	}
}
