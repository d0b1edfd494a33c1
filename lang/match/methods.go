package match

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// Methods is a policy's compiled `methods`: the globs of the MCP methods that it allows.
type Methods []Glob

// NewMethods compiles the globs.
func NewMethods(patterns []string) Methods {
	m := make(Methods, len(patterns))
	for i, pattern := range patterns {
		m[i] = NewGlob(pattern)
	}
	return m
}

// maxMethodBytes limits the name of a custom method, which goes into the audit log.
const maxMethodBytes = 256

// Allows reports whether a method may reach a server.
//
// No rule applies to a server's custom method, so such a method is allowed only if a glob matches it. A glob such as
// `tools/*` covers only the protocol's methods: `tools/execute` must be named in full.
func (m Methods) Allows(method string) bool {
	matches := slices.ContainsFunc(m, func(g Glob) bool { return g.Match(method) })
	if lang.IsProtocolMethod(method) {
		return matches || len(m) == 0 || lang.IsHandshake(method)
	}
	if !matches || len(method) > maxMethodBytes {
		return false
	}
	// Refuse other spellings of the protocol's methods, because a lenient server may accept them.
	plain := strings.ToLower(strings.ToUpper(trim(method)))
	if slices.ContainsFunc(lang.ProtocolMethods(), func(known string) bool { return strings.EqualFold(known, plain) }) {
		return false
	}
	group, _, grouped := strings.Cut(plain, "/")
	return !grouped || !slices.Contains(lang.MethodGroups(), group) || slices.ContainsFunc(m, func(g Glob) bool {
		name, literal := g.Literal()
		return literal && name == method
	})
}
