package upstream

import (
	"fmt"
	"os"
	"regexp"
)

var reference = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// Expand replaces each ${NAME} in text with what lookup gives for it; a nil lookup reads the
// environment. A name that is not set is an error. Values are not expanded again.
func Expand(text string, lookup func(name string) (string, bool)) (string, error) {
	if lookup == nil {
		lookup = os.LookupEnv
	}
	var err error
	expanded := reference.ReplaceAllStringFunc(text, func(ref string) string {
		value, ok := lookup(ref[2 : len(ref)-1])
		if !ok && err == nil {
			err = fmt.Errorf("%s is not set; export it, or put it in the file given as --env-file", ref)
		}
		return value
	})
	if err != nil {
		return "", err
	}
	return expanded, nil
}
