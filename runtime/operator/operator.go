// Package operator is the runtime's API for commands, which cannot import its internal packages. With it they read the
// audit log, decide on held calls and look for anomalies. Start at [OpenStore], then [Local] or [Remote].
package operator

import (
	"context"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/anomaly"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

// These types, functions and constants are documented where they are defined.
type (
	Store         = store.Store
	StoreOptions  = store.Options
	Event         = audit.Event
	EventFilter   = audit.Filter
	ChainHead     = audit.Head
	Verification  = audit.Verification
	Grouping      = analytics.Grouping
	Run           = analytics.Run
	RunPage       = analytics.RunPage
	Tool          = analytics.Tool
	Approval      = approvals.Approval
	AnomalyReport = anomaly.Report
	AnomalyKind   = anomaly.Kind
	SnoozeRule    = anomaly.SnoozeRule
)

var (
	OpenStore        = store.Open
	ParseEventFilter = audit.ParseFilter
	ParseChainHead   = audit.ParseHead
)

const (
	KindCall       = audit.KindCall
	KindOutput     = audit.KindOutput
	KindSpend      = audit.KindSpend
	KindApproval   = audit.KindApproval
	KindLoad       = audit.KindLoad
	KindAll        = audit.KindAll
	DefaultLimit   = audit.DefaultLimit
	MaxLimit       = audit.MaxLimit
	ByRun          = analytics.ByRun
	ByConversation = analytics.ByConversation
	Gap            = analytics.Gap
	Pending        = approvals.Pending
	Approved       = approvals.Approved
	Rejected       = approvals.Rejected
	Used           = approvals.Used
)

// FindAnomalies reports the anomalies in a window, such as "24h", that ends now.
func FindAnomalies(ctx context.Context, st *store.Store, window string) (AnomalyReport, error) {
	d, err := anomaly.ParseWindow(window)
	if err != nil {
		return AnomalyReport{}, err
	}
	return anomaly.Find(ctx, st, time.Now(), d)
}

// Snooze keeps anomalies out of reports, and returns when the snooze ends.
func Snooze(ctx context.Context, st *store.Store, m SnoozeRule) (time.Time, error) {
	return anomaly.Snooze(ctx, st, m, time.Now())
}
