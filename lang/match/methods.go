package match

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// Methods is a policy's `methods`.
type Methods []Glob

// NewMethods compiles the globs.
func NewMethods(patterns []string) Methods {
	m := make(Methods, len(patterns))
	for i, pattern := range patterns {
		m[i] = NewGlob(pattern)
	}
	return m
}

// maxMethodBytes bounds a server's own method, whose name is recorded.
const maxMethodBytes = 256

// Pass reports whether a method may reach a server.
//
// No rule reads a server's own method, so it passes only if it is asked for. `tools/*` asks for the
// protocol's methods, and so does not take in `tools/execute`: that must be named in full.
func (m Methods) Pass(method string) bool {
	fits := slices.ContainsFunc(m, func(g Glob) bool { return g.Match(method) })
	if lang.IsProtocolMethod(method) {
		return fits || len(m) == 0 || lang.IsHandshake(method)
	}
	if !fits || len(method) > maxMethodBytes {
		return false
	}
	// A lenient server may take another spelling for one of the protocol's methods.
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
