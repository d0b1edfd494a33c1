package operator

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// DefaultApprover is the default approver: whoever has the state or the operator token.
const DefaultApprover = auth.Operator

// Queue is a gateway's approvals, reached through its state or over HTTP.
type Queue interface {
	// List takes an approval's state, or "all".
	List(ctx context.Context, state string) ([]Approval, error)
	Get(ctx context.Context, id string) (Approval, error)
	Decide(ctx context.Context, id string, approve bool, note string) (Approval, error)
}

type local struct {
	service *approval.Service
	by      string
}

// Local returns the queue in a state. Decisions are recorded under the name by.
func Local(ctx context.Context, st *store.Store, by string) (Queue, error) {
	service, err := approval.New(ctx, st, approval.Options{})
	return local{service, by}, err
}

func (q local) List(ctx context.Context, state string) ([]Approval, error) {
	return q.service.List(ctx, nil, state)
}

func (q local) Get(ctx context.Context, id string) (Approval, error) {
	return q.service.Get(ctx, nil, id)
}

func (q local) Decide(ctx context.Context, id string, approve bool, note string) (Approval, error) {
	a, err := q.service.Decide(ctx, nil, id, approval.Decision{Approve: approve, By: q.by, Note: note})
	if reply.Status(err) == http.StatusForbidden {
		err = fmt.Errorf("%w\n  hint: say who you are with --as NAME, or use --url with your own key", err)
	}
	a.Receipt = "" // the gateway may sign with keys that this process does not have
	return a, err
}
