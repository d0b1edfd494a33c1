package auth

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A claimer is a caller known by the claims of its tokens.
type claimer struct {
	Identity
	want     map[string]*jsonval.Value
	yieldsTo []string
}

// byClaims finds the one caller that a verified token fits, leaving out those that yield to another which it fits.
func (c *Callers) byClaims(claims *jsonval.Value, access Access) (Identity, *refusal) {
	var fitting, found []claimer
	for _, caller := range c.claimers {
		if caller.fits(claims) {
			fitting = append(fitting, caller)
		}
	}
	for _, caller := range fitting {
		if !slices.ContainsFunc(fitting, func(other claimer) bool { return slices.Contains(caller.yieldsTo, other.Caller) }) {
			found = append(found, caller)
		}
	}
	switch len(found) {
	case 0:
		no := refused(http.StatusForbidden, "the token is valid, but its claims fit no caller of the policy")
		no.scopes = c.scopesFor(claims, access)
		return Identity{}, no
	case 1:
		return found[0].Identity, nil
	}
	return Identity{}, refused(http.StatusForbidden, "the token fits more than one caller; narrow their claims in the policy")
}

// scopesFor returns the scopes of the first caller of the route that a token would fit if it had them.
func (c *Callers) scopesFor(claims *jsonval.Value, access Access) (scopes []string) {
	for _, caller := range c.claimers {
		rest := claimer{want: maps.Clone(caller.want)}
		maps.DeleteFunc(rest.want, func(name string, _ *jsonval.Value) bool { return name == "scope" || name == "scp" })
		if access.admits(caller.Identity) && rest.fits(claims) {
			for _, scope := range slices.Concat(spread(caller.want["scope"]), spread(caller.want["scp"])) {
				scopes = append(scopes, scope.Text())
			}
			break
		}
	}
	return scopes
}

func (c claimer) fits(claims *jsonval.Value) bool {
	for name, want := range c.want {
		have := claimValues(claims, name)
		if len(spread(want)) == 0 {
			return false
		}
		for _, value := range spread(want) {
			if !slices.ContainsFunc(have, value.Equal) {
				return false
			}
		}
	}
	return true
}

// claimValues reads a claim by its exact name, or else as a dotted path such
// as realm_access.roles. OAuth writes the list of scopes as one string.
func claimValues(claims *jsonval.Value, name string) []*jsonval.Value {
	claim := claims.Get(name)
	if claim == nil {
		claim = claims
		for key := range strings.SplitSeq(name, ".") {
			claim = claim.Get(key)
		}
	}
	values := spread(claim)
	if name == "scope" || name == "scp" {
		for word := range strings.FieldsSeq(claim.Text()) {
			values = append(values, jsonval.NewString(word))
		}
	}
	return values
}

func spread(v *jsonval.Value) []*jsonval.Value {
	if v == nil || v.Kind() == jsonval.Array {
		return v.Elems()
	}
	return []*jsonval.Value{v}
}
