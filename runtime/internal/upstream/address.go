package upstream

import (
	"net/url"
	"strings"
)

// shown returns an address of the server for a message. It leaves out the user, the query, and each part of the path that
// may be a secret: one that came from the environment, or that looks like a key.
func (s *Server) shown(u *url.URL) string {
	x := expander{server: s}
	expanded := x.expand(s.config.URL)
	parts := strings.Split(u.EscapedPath(), "/")
	for i, part := range parts {
		text, _ := url.PathUnescape(part)
		fromEnvironment := (strings.Contains(expanded, part) || strings.Contains(expanded, text)) &&
			!strings.Contains(s.config.URL, part) && !strings.Contains(s.config.URL, text)
		looksLikeKey := len(part) >= 32 || len(part) >= 16 && strings.ContainsAny(part, "0123456789")
		if fromEnvironment && part != "mcp" && part != "sse" || looksLikeKey {
			parts[i] = "…"
		}
	}
	return s.mask(u.Scheme + "://" + u.Host + strings.Join(parts, "/"))
}

// address returns the server's `url`, or nil if it has none that is valid.
func (s *Server) address() *url.URL {
	x := expander{server: s}
	parsed, err := url.Parse(x.expand(s.config.URL))
	if x.err != nil || err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil
	}
	return parsed
}
