package signin

import (
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// A challenge is what a server's WWW-Authenticate header says about OAuth. Its text is not masked.
type challenge struct {
	present           bool
	code, description string
	metadata          string
	scopes            []string
}

var quotedParameter = lazyregexp.New(`(\w+)\s*=\s*"([^"]*)"`)

func challengeIn(header http.Header) challenge {
	for _, value := range header.Values("WWW-Authenticate") {
		parsed, err := oauthex.ParseWWWAuthenticate([]string{value})
		if err != nil { // Servers send empty values, and leave out commas.
			scheme, _, _ := strings.Cut(value, " ")
			parsed = []oauthex.Challenge{{Scheme: strings.ToLower(strings.TrimSuffix(scheme, ",")), Params: map[string]string{}}}
			for _, found := range quotedParameter().FindAllStringSubmatch(value, 16) {
				parsed[0].Params[strings.ToLower(found[1])] = found[2]
			}
		}
		for _, c := range parsed {
			if p := c.Params; c.Scheme == "bearer" {
				return challenge{true, p["error"], p["error_description"], p["resource_metadata"], strings.Fields(p["scope"])}
			}
		}
	}
	return challenge{}
}

// maxScopeBytes keeps the address of a sign-in within what browsers and servers take.
const maxScopeBytes = 4 << 10

// union returns the scopes of all lists, each once, as far as they fit. It leaves out what is no scope (RFC 6749, 3.3).
func union(lists ...[]string) (all []string) {
	unfit := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }
	room := maxScopeBytes
	for scope := range strings.FieldsSeq(strings.Join(slices.Concat(lists...), " ")) {
		if len(scope) < room && !strings.ContainsFunc(scope, unfit) && !slices.Contains(all, scope) {
			all, room = append(all, scope), room-len(scope)-1
		}
	}
	return all
}

// without returns the scopes that are not among the others.
func without(scopes, others []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return slices.Contains(others, scope) })
}
