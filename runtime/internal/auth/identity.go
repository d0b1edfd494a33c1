// Package auth says who is asking and whether they may. Start at Gate, which
// stands in front of every route; handlers behind it read the result with From.
package auth

import (
	"context"

	"github.com/mcpfw/mcpfw/lang"
)

// Role says which routes a caller may use.
type Role = lang.Role

// The roles. An agent has the agent routes and no others; a developer has all
// that a member has.
const (
	Agent     = lang.Agent
	Member    = lang.Member
	Developer = lang.Developer
)

// Callers that no bundle names.
const (
	Anonymous = "anonymous" // the agent of a gateway without agent keys
	Operator  = "operator"  // whoever holds the operator token
)

// Identity is an authenticated caller. The zero value is nobody.
type Identity struct {
	Caller string `json:"caller"`
	Role   Role   `json:"role"`
}

// Has reports whether the identity may use a route meant for role.
func (id Identity) Has(role Role) bool {
	return id.Role != "" && (id.Role == role || id.Role == Developer && role == Member)
}

type identityKey struct{}

// With returns a context that carries id.
func With(ctx context.Context, id Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, id)
}

// From returns the identity that ctx carries, or nobody.
func From(ctx context.Context) Identity {
	id, _ := ctx.Value(identityKey{}).(Identity)
	return id
}
