// Package auth authenticates callers and checks their roles. Start at [Gate], which is in front of every route.
// Handlers behind it get the caller's identity with [From].
package auth

import (
	"context"

	"github.com/mcpfw/mcpfw/lang"
)

// These callers exist without being in the policy.
const (
	Anonymous = "anonymous" // the agent of a gateway without agent keys
	Operator  = "operator"  // whoever has the operator token
)

// Identity is an authenticated caller. The zero value has no role.
type Identity struct {
	Caller string    `json:"caller"`
	Role   lang.Role `json:"role"`
}

// Has reports whether the identity may use a route meant for role. A developer may use every route that a member may.
func (id Identity) Has(role lang.Role) bool {
	return id.Role != "" && (id.Role == role || id.Role == lang.Developer && role == lang.Member)
}

type identityKey struct{}

func With(ctx context.Context, id Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, id)
}

// From returns the identity that ctx carries, or the zero value.
func From(ctx context.Context) Identity {
	id, _ := ctx.Value(identityKey{}).(Identity)
	return id
}
