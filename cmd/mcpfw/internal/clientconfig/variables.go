package clientconfig

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

var notInVariable = lazyregexp.New(`[\W_]+`)

func variableName(words string) string {
	name := strings.ToUpper(strings.Trim(notInVariable().ReplaceAllString(words, "_"), "_"))
	if name == "" || name[0] <= '9' || lang.IsGatewayVariable(name) {
		return "SERVER_" + name
	}
	return name
}

// ownName returns a name whose value goes only where the policy refers to it.
func (im *importer) ownName(name string) string {
	if im.isShared(name) {
		return "SERVER_" + name
	}
	return name
}

// isReserved reports whether the client's file gives a variable its meaning.
func (im *importer) isReserved(name string) bool {
	return im.referred[name] != nil || im.supplied[name] != ""
}

// nameFor returns a variable of its own for what the client supplies from elsewhere than its environment.
func (im *importer) nameFor(r reference) string {
	stem := im.ownName(r.variable())
	name := stem
	for n := 2; im.referred[name] != nil || cmp.Or(im.supplied[name], r.written) != r.written ||
		im.supplied[name] == "" && im.indexOf(name) >= 0; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	im.supplied[name] = r.written
	return name
}

func (im *importer) indexOf(name string) int {
	return slices.IndexFunc(im.Variables, func(v Variable) bool { return v.Name == name })
}

// refer records that the servers need a variable, and returns a reference to it.
func (im *importer) refer(v Variable) string {
	switch {
	case len(im.Variables) > maxVariables:
		im.entry.failf("the servers have more than %d secrets and variables, which is the limit", maxVariables)
	case im.indexOf(v.Name) < 0:
		im.Variables = append(im.Variables, v)
	}
	return "${" + v.Name + "}"
}

// extract moves a value into a variable, and returns a ${NAME} reference to it. It tries the preferred name, such as
// TOKEN, then adds the server's name (MAIL_TOKEN), and then a number (MAIL_TOKEN_2). It skips a name that has another
// value in this process's environment, because the environment wins over an environment file.
func (im *importer) extract(preferred, value string) string {
	value = strings.ReplaceAll(value, literalDollar, "$")
	prefixed := variableName(im.server + "_" + strings.TrimPrefix(preferred, im.server))
	for n, name := 1, variableName(preferred); im.file.err == nil; n++ {
		if n == 2 {
			name = prefixed
		} else if n > 2 {
			name = prefixed + "_" + strconv.Itoa(n-1)
		}
		v := Variable{Name: im.ownName(name), Value: value}
		if slices.Contains(im.Variables, v) {
			return "${" + v.Name + "}"
		}
		if old, taken := im.Lookup(v.Name); (!taken || old == value) && !im.isReserved(v.Name) {
			return im.refer(v)
		}
	}
	return ""
}
