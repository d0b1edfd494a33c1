package relay

import (
	"net/http"
	"slices"
	"strings"
)

// Headers that do not cross the relay, by name or, with a star, by its start.
var (
	hiddenBothWays = []string{"Connection", "Keep-Alive", "Proxy-*", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Content-Length", "Content-Encoding", "Mcp-Firewall-*"}
	// With the gateway's key, a caller must not choose whose account pays, nor another method or path.
	hiddenFromProvider = append([]string{"Authorization", "Api-Key", "X-Api-Key", "X-Operator-Token", "Cookie", "Accept-Encoding", "Expect", "Origin", "Referer",
		"Forwarded", "X-Forwarded-*", "X-Real-Ip", "X-Http-Method*", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url",
		"Traceparent", "Tracestate", "Baggage", "Openai-Organization", "Openai-Project", "Anthropic-Workspace*", "Anthropic-User-Profile*"}, hiddenBothWays...)
	hiddenFromClient = append([]string{"Set-Cookie", "Location", "Alt-Svc", "Strict-Transport-Security", "Access-Control-*", "Www-Authenticate", "Clear-Site-Data"}, hiddenBothWays...)
)

func copyHeader(to, from http.Header, hidden []string) {
	for name, values := range from {
		if !slices.ContainsFunc(hidden, func(h string) bool {
			start, open := strings.CutSuffix(h, "*")
			return name == h || open && strings.HasPrefix(name, start)
		}) {
			to[name] = values
		}
	}
}
