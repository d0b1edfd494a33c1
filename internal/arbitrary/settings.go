package arbitrary

import (
	"maps"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func (s *Source) providers() map[string]lang.Provider {
	price := lang.Price{Model: Some(s, 2, "*", "m*"), Input: amount(Pick(s, "1", "2")), Output: amount("3")}
	if s.Chance(2) {
		price.CacheRead, price.CacheWrite = new(amount(Pick(s, "0", "1"))), new(amount("2"))
	}
	return map[string]lang.Provider{"llm": {
		API: lang.OpenAI, URL: Pick(s, "https://a.example", "https://b.example"),
		Headers: Pick(s, nil, map[string]string{"X-Team": "a"}), Prices: []lang.Price{price},
	}}
}

// editSettings changes one thing about a server, a provider or a caller.
func (s *Source) editSettings(doc *lang.Document) {
	server, caller := doc.Servers["s"], doc.Callers["bob"]
	Pick(s,
		func() { server.URL, server.Headers = "https://b.example", map[string]string{"X-Team": "b"} },
		func() { server.Headers, server.ExpandsHeaders = s.headers(), true },
		func() { server.OAuth = &lang.OAuth{TokenURL: "https://b.example/token"} },
		func() { server.OAuth = &lang.OAuth{Flow: lang.UserSignIn, Resource: new("")} },
		func() { server.OAuth = &lang.OAuth{Flow: lang.TokenExchange, Audience: "b"} },
		func() { server.Command, server.Env, server.Dir = []string{"other"}, map[string]string{"A": "b"}, "/w" },
		func() { server.CAFile, server.InheritEnv = "/ca.pem", []string{"AWS_*"} },
		func() { server.CAFile, server.CACertificates = "ca.pem", "certificates" },
		func() { server.KeepPinnedText, server.Coerce = []string{"*"}, true },
		func() { server.Instructions = "Read first." },
		func() { server.Disabled = !server.Disabled },
		func() { server.Pinned, server.Tools = false, nil },
		func() { doc.Providers = s.providers() },
		func() { caller.Role = Pick(s, lang.Member, lang.Developer) },
		func() { caller.TrustedClient = !caller.TrustedClient },
		func() { caller.KeySHA256, caller.Subject = []string{"00"}, Pick(s, "", "ann") },
		func() { caller.SlackUsers = map[string]string{"U01": "ann"} },
		func() {
			caller.Claims, caller.Priority = s.claims(), Pick(s, nil, new(1))
			caller.YieldsTo = Pick(s, nil, []string{"ann"})
		},
	)()
	doc.Servers, doc.Callers = map[string]lang.Server{"s": server}, maps.Clone(doc.Callers)
	doc.Callers["bob"] = caller
}

// Reworded returns the pinned tool with a change that cannot affect a verdict, such as a new description.
func (s *Source) Reworded(pin lang.Tool) lang.Tool {
	path := Pick(s,
		[]string{"description"}, []string{"title"}, []string{"annotations", "destructiveHint"}, []string{"_meta", "ui"},
		[]string{"outputSchema", "title"}, []string{"inputSchema", "default"}, []string{"inputSchema", "x-vendor"},
		[]string{"inputSchema", "$defs", "a", "default"},
	)
	pin.Definition = pin.Definition.WithPath(jsonval.NewString("other"), path...)
	pin.Hash = pin.HashDefinitions()
	return pin
}
