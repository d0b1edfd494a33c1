package signin

import (
	"net/http"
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

// ParseChallenges returns the challenges of a response's WWW-Authenticate headers, malformed ones too.
func ParseChallenges(header http.Header) (all []oauthex.Challenge) {
	for _, value := range header.Values("WWW-Authenticate") {
		parsed, err := oauthex.ParseWWWAuthenticate([]string{value})
		if err != nil { // Servers send empty values, and leave out commas.
			scheme, _, _ := strings.Cut(value, " ")
			parsed = []oauthex.Challenge{{Scheme: strings.ToLower(strings.TrimSuffix(scheme, ",")), Params: map[string]string{}}}
			for _, found := range quotedParameter().FindAllStringSubmatch(value, 16) {
				parsed[0].Params[strings.ToLower(found[1])] = found[2]
			}
		}
		all = append(all, parsed...)
	}
	return all
}

func challengeIn(header http.Header) challenge {
	for _, c := range ParseChallenges(header) {
		if p := c.Params; c.Scheme == "bearer" {
			return challenge{true, p["error"], p["error_description"], p["resource_metadata"], strings.Fields(p["scope"])}
		}
	}
	return challenge{}
}
