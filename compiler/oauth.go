package compiler

import (
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

func (c *compilation) oauth(f *syntax.Field) *lang.OAuth {
	if f == nil {
		return nil
	}
	n := f.Value
	o := &lang.OAuth{
		Flow:         enum[lang.OAuthFlow](n.Get("flow")),
		TokenURL:     c.url(n.Get("token_url")),
		ClientID:     c.template(n.Get("client_id")),
		ClientSecret: c.template(n.Get("client_secret")),
		Scopes:       buildList(n.Get("scopes"), c.template),
		Audience:     c.template(n.Get("audience")),
		Resource:     c.resource(n.Get("resource")),
	}
	require := func(hint string, keys ...string) {
		for _, key := range keys {
			if n.Get(key) == nil {
				c.errs.Addf(f.Place, "the oauth section is missing the field %q", key).Hintf("%s", hint)
				return
			}
		}
	}
	switch o.Flow {
	case lang.ClientCredentials:
		require("give token_url, client_id and client_secret, or `flow: user` if each person signs in",
			"token_url", "client_id", "client_secret")
	case lang.TokenExchange:
		require("an exchange takes token_url, client_id and client_secret", "token_url", "client_id", "client_secret")
	case lang.UserSignIn:
		if o.ClientSecret != "" {
			require("a secret belongs to a registered client; give both or neither", "client_id")
		}
	}
	return o
}

// resource need not be a URL, since Entra takes an application's ID.
func (c *compilation) resource(n *syntax.Node) *string {
	if n == nil {
		return nil
	}
	if strings.ContainsAny(n.Str(), "# \t\r\n") {
		c.errs.Addf(n.Place, "a resource has no space and no fragment").
			Hintf(`write one name, such as https://mail.example.com/mcp, or "" to send none`)
	}
	return new(c.template(n))
}
