package auth

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A claimsCaller is a caller known by the claims of its tokens.
type claimsCaller struct {
	Identity
	want     map[string]*jsonval.Value
	yieldsTo []string
}

// byClaims finds the one caller that a verified token matches. A caller is skipped if it yields to another match.
func (c *Callers) byClaims(claims *jsonval.Value, access Access) (Identity, *refusal) {
	matched := map[string]bool{}
	for _, caller := range c.claimsCallers {
		matched[caller.Caller] = caller.matches(claims)
	}
	var found []Identity
	for _, caller := range c.claimsCallers {
		if matched[caller.Caller] && !slices.ContainsFunc(caller.yieldsTo, func(name string) bool { return matched[name] }) {
			found = append(found, caller.Identity)
		}
	}
	switch len(found) {
	case 0:
		const message = "the token is valid, but its claims fit no caller of the policy"
		return Identity{}, &refusal{http.StatusForbidden, message, c.scopesFor(claims, access)}
	case 1:
		return found[0], nil
	}
	return Identity{}, forbidden("the token fits more than one caller; narrow their claims in the policy")
}

// scopesFor finds the first caller that may use the route and that the token matches but for scopes, and returns those.
func (c *Callers) scopesFor(claims *jsonval.Value, access Access) (scopes []string) {
	for _, caller := range c.claimsCallers {
		rest := claimsCaller{want: maps.Clone(caller.want)}
		maps.DeleteFunc(rest.want, func(name string, _ *jsonval.Value) bool { return name == "scope" || name == "scp" })
		if access.admits(caller.Identity) && rest.matches(claims) {
			for _, scope := range slices.Concat(asList(caller.want["scope"]), asList(caller.want["scp"])) {
				scopes = append(scopes, scope.Text())
			}
			break
		}
	}
	return scopes
}

func (c claimsCaller) matches(claims *jsonval.Value) bool {
	for name, want := range c.want {
		have, wanted := claimValues(claims, name), asList(want)
		isMissing := func(v *jsonval.Value) bool { return !slices.ContainsFunc(have, v.Equal) }
		if len(wanted) == 0 || slices.ContainsFunc(wanted, isMissing) {
			return false
		}
	}
	return true
}

// claimValues reads a claim by its exact name, or else as a dotted path such
// as realm_access.roles. OAuth writes the list of scopes as one string.
func claimValues(claims *jsonval.Value, name string) []*jsonval.Value {
	claim := cmp.Or(claims.Get(name), wire.At(claims, strings.Split(name, ".")...))
	values := asList(claim)
	if name == "scope" || name == "scp" {
		for word := range strings.FieldsSeq(claim.Text()) {
			values = append(values, jsonval.NewString(word))
		}
	}
	return values
}

func asList(v *jsonval.Value) []*jsonval.Value {
	if v == nil || v.Kind() == jsonval.Array {
		return v.Elems()
	}
	return []*jsonval.Value{v}
}
