package lang

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// EnvReference matches ${NAME} and ${NAME:-default}, by which the settings of a server or a provider refer to the
// environment.
var EnvReference = lazyregexp.New(`\$\{[A-Za-z_][A-Za-z0-9_]*(?::-[^{}]*)?\}`)

// SplitEnvReference returns the parts of a match of [EnvReference].
func SplitEnvReference(ref string) (name, fallback string, hasFallback bool) {
	return strings.Cut(ref[2:len(ref)-1], ":-")
}

// ExpandEnv replaces each reference with its value, which is not expanded again. As in a shell, a default stands in for
// a name that is not set or is empty. Without one, a name that is not set is an error.
func ExpandEnv(text string, lookup func(name string) (string, bool)) (string, error) {
	var err error
	expanded := EnvReference().ReplaceAllStringFunc(text, func(ref string) string {
		name, fallback, hasFallback := SplitEnvReference(ref)
		value, ok := lookup(name)
		if value == "" && hasFallback {
			return fallback
		}
		if !ok && err == nil {
			err = fmt.Errorf("%s is not set; export it, or put it in the file given as --env-file", ref)
		}
		return value
	})
	return expanded, err
}

// WithEnvDefaults replaces each reference that has a default with that default.
func WithEnvDefaults(text string) string {
	return ReplaceEnvDefaults(text, func(_, fallback string) string { return fallback })
}

// ReplaceEnvDefaults replaces each reference that has a default with what replace returns for its parts.
func ReplaceEnvDefaults(text string, replace func(name, fallback string) string) string {
	return EnvReference().ReplaceAllStringFunc(text, func(ref string) string {
		if name, fallback, ok := SplitEnvReference(ref); ok {
			return replace(name, fallback)
		}
		return ref
	})
}

// Templates returns the server's settings that may refer to the environment, in no fixed order.
func (s Server) Templates() []string {
	texts := append([]string{s.URL, s.Dir, s.CAFile}, s.Command...)
	if o := s.OAuth; o != nil {
		texts = append(append(texts, o.TokenURL, o.ClientID, o.ClientSecret, o.Audience), o.Scopes...)
		if o.Resource != nil {
			texts = append(texts, *o.Resource)
		}
	}
	return slices.AppendSeq(slices.AppendSeq(texts, maps.Values(s.Env)), maps.Values(s.Headers))
}

// IsGatewayVariable reports whether a variable is one of mcpfw's own, which no server inherits.
func IsGatewayVariable(name string) bool { return strings.HasPrefix(strings.ToUpper(name), "MCPFW_") }
