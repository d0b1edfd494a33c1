package upstream

import (
	"cmp"
	"fmt"
	"regexp"
)

var variableReference = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// Expand replaces each ${NAME} in text with its value, which is not expanded again. A name that is not set is an error.
func Expand(text string, lookup func(name string) (string, bool)) (string, error) {
	var err error
	expanded := variableReference.ReplaceAllStringFunc(text, func(ref string) string {
		value, ok := lookup(ref[2 : len(ref)-1])
		if !ok && err == nil {
			err = fmt.Errorf("%s is not set; export it, or put it in the file given as --env-file", ref)
		}
		return value
	})
	return expanded, err
}

// An expander expands a server's settings one after another. It keeps the first error, and notes the values as secrets.
type expander struct {
	server *Server
	err    error
}

func (x *expander) expand(text string) string {
	expanded, err := Expand(text, func(name string) (string, bool) {
		value, ok := x.server.options.Lookup(name)
		if len(value) >= minSecretLength {
			x.server.secrets.Store(value, name)
		}
		return value, ok
	})
	x.err = cmp.Or(x.err, err)
	return expanded
}
