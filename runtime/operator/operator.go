// Package operator is the runtime's API for commands, which cannot import its internal packages. With it they read the
// audit log, decide on held calls, look for anomalies and list a server's tools. Start at [OpenStore].
package operator

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/anomaly"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/retention"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// These types, functions and constants are documented where they are defined.
type (
	Store           = store.Store
	StoreOptions    = store.Options
	Reset           = store.Reset
	Event           = audit.Event
	EventFilter     = audit.Filter
	ChainHead       = audit.Head
	Verification    = audit.Verification
	RetentionChange = retention.Change
	Grouping        = analytics.Grouping
	Run             = analytics.Run
	RunPage         = analytics.RunPage
	Tool            = analytics.Tool
	Approval        = approvals.Approval
	AnomalyReport   = anomaly.Report
	AnomalyKind     = anomaly.Kind
	SnoozeRule      = anomaly.SnoozeRule
	ServerCatalog   = upstream.Catalog
	ServerOptions   = upstream.Options
)

var (
	OpenStore          = store.Open
	StateDir           = store.Dir
	ParseEventFilter   = audit.ParseFilter
	ParseChainHead     = audit.ParseHead
	ParseAnomalyWindow = anomaly.ParseWindow
	FindAnomalies      = anomaly.Find
	Snooze             = anomaly.Snooze
	NewServer          = upstream.NewForListing
)

const (
	KindCall         = audit.KindCall
	KindOutput       = audit.KindOutput
	KindSpend        = audit.KindSpend
	KindApproval     = audit.KindApproval
	KindLoad         = audit.KindLoad
	KindSignIn       = audit.KindSignIn
	KindAll          = audit.KindAll
	DefaultRetention = retention.DefaultAge
	DefaultLimit     = audit.DefaultLimit
	MaxLimit         = audit.MaxLimit
	ByRun            = analytics.ByRun
	ByConversation   = analytics.ByConversation
	Gap              = analytics.Gap
	Pending          = approvals.Pending
	Approved         = approvals.Approved
	Rejected         = approvals.Rejected
	Used             = approvals.Used
	Expired          = approvals.Expired
)

// ErrTooLargeToSimulate is the answer of GET /v1/simulate to a bundle that would take too much of a gateway's memory.
var ErrTooLargeToSimulate = reply.Errorf(http.StatusUnprocessableEntity,
	"the bundle has too many rules to simulate inside a gateway")

// DefaultApprover is the name recorded for a person who has direct access to the store, or has the operator token.
const DefaultApprover = auth.Operator

// Queue lists and decides approvals directly in a store, without a running gateway.
type Queue struct {
	service *approval.Service
	by      string
}

// NewQueue returns the store's queue. `by` is the approver's name, which is recorded with each decision.
func NewQueue(ctx context.Context, st *store.Store, by string) (Queue, error) {
	service, err := approval.New(ctx, st, approval.Options{})
	return Queue{service, by}, err
}

// Each calls `use` for each approval in one state, such as "pending", or "all". It reads one at a time.
func (q Queue) Each(ctx context.Context, state string, use func(Approval) error) error {
	return q.service.Each(ctx, nil, state, func(a Approval) error { return q.service.WithDetails(ctx, a, use) })
}

func (q Queue) Get(ctx context.Context, id string) (Approval, error) {
	a, err := q.service.Get(ctx, nil, id)
	if err != nil {
		return a, err
	}
	return q.withDetails(ctx, a)
}

func (q Queue) withDetails(ctx context.Context, a Approval) (Approval, error) {
	err := q.service.WithDetails(ctx, a, func(whole Approval) error {
		a = whole
		return nil
	})
	return a, err
}

func (q Queue) Decide(ctx context.Context, id string, approve bool, note string) (Approval, error) {
	a, err := q.service.Decide(ctx, nil, id, approval.Decision{Approve: approve, By: lang.Approver{Caller: q.by}, Note: note})
	if err != nil {
		return a, q.withHint(ctx, id, err)
	}
	a, _ = q.withDetails(ctx, a) // a decision stands even if they cannot be read
	a.Receipt = ""               // the gateway may sign with keys that this process does not have
	return a, nil
}

// withHint says how else to decide, if an approval is still pending after a decision on it was refused.
func (q Queue) withHint(ctx context.Context, id string, refused error) error {
	const asYourself = "use --url with your own key or access token"
	a, err := q.service.Get(ctx, nil, id)
	switch status := reply.Status(refused); {
	case err != nil || a.State != Pending:
		return refused
	case status == http.StatusForbidden:
		return fmt.Errorf("%w\n  hint: name an approver with --as NAME, or %s", refused, asYourself)
	case status == http.StatusConflict:
		return fmt.Errorf("%w\n  hint: the operator token and every --as count as one person; to count as another, %s",
			refused, asYourself)
	}
	return refused
}
