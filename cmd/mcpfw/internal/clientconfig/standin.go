package clientconfig

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// The search for secrets splits a text at slashes and colons, and passes over each ${NAME}. So while it runs, a simple
// reference stands in for each one that has a default, or that is only text. [importer.restore] puts them back.

// A standIn is the ${name:-fallback}, or with isText the plain ${name}, that a simple reference stands in for.
type standIn struct {
	name, fallback   string
	isText, isSecret bool
}

const (
	standInPrefix = "${MCPFW_STAND_IN_"
	literalDollar = "\uE000" // for the $ of any other ${ that is only text
	// escapedDollar keeps the gateway from reading the ${ that it starts as a reference.
	escapedDollar = "${DOLLAR_SIGN:-$}"
)

var simpleReference = lazyregexp.New(`\$\{(?:[A-Za-z_]\w*\})?`)

func (im *importer) addStandIn(s standIn) string {
	im.standIns = append(im.standIns, s)
	return standInPrefix + strconv.Itoa(len(im.standIns)-1) + "}"
}

func (im *importer) withDefault(name, fallback string) string {
	return im.addStandIn(standIn{name: name, fallback: fallback})
}

// plainText returns a text in which the client expands nothing.
func (im *importer) plainText(text string) string {
	return simpleReference().ReplaceAllStringFunc(text, func(ref string) string {
		if ref == "${" {
			return literalDollar + "{"
		}
		name, _, _ := lang.SplitEnvReference(ref)
		im.entry.notef("the client does not expand %s, so the policy keeps it as text", ref)
		return im.addStandIn(standIn{name: name, isText: true})
	})
}

// standInOf returns nil for a reference that is no stand-in.
func (im *importer) standInOf(ref string) *standIn {
	number, ok := strings.CutPrefix(strings.TrimSuffix(ref, "}"), standInPrefix)
	if i, err := strconv.Atoi(number); ok && err == nil && i < len(im.standIns) {
		return &im.standIns[i]
	}
	return nil
}

// hideDefault keeps a reference's default, if it has one, out of the policy.
func (im *importer) hideDefault(ref string) {
	if s := im.standInOf(ref); s != nil && !slices.Contains([]string{"", ".", "true", "false"}, s.fallback) {
		s.isSecret = true
	}
}

// restore completes a translated text. A default that may be a secret goes into the environment file, where it means
// the same, since the environment wins over that.
func (im *importer) restore(text string) string {
	text = lang.EnvReference().ReplaceAllStringFunc(text, func(ref string) string {
		s := im.standInOf(ref)
		switch {
		case s == nil:
			return ref
		case s.isText:
			return escapedDollar + "{" + s.name + "}"
		case !s.isSecret:
			return "${" + s.name + ":-" + s.fallback + "}"
		}
		isOther := func(fallback string) bool { return fallback != s.fallback }
		if im.isShared(s.name) || slices.ContainsFunc(im.referred[s.name], isOther) {
			im.entry.notef("not carried over: the default of %s, which may be a secret. As the value of that variable, "+
				"it would also go where the client does not send it", s.name)
			return im.refer(Variable{Name: s.name, FromClient: true})
		}
		return im.refer(Variable{Name: s.name, Value: s.fallback, IsDefault: true})
	})
	return strings.ReplaceAll(text, literalDollar, escapedDollar)
}
