// Package operator is what a person does to a gateway from another process:
// decide on held calls, and look for anomalies.
//
// Start at Local, which works on the state, or Remote, which asks a gateway.
package operator

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/anomaly"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// Name is who decides unless another is named: the holder of the state, or of the operator token.
const Name = auth.Operator

// Queue is a gateway's approvals.
type Queue interface {
	// List takes an approval's state, or "all".
	List(ctx context.Context, state string) ([]Approval, error)
	Get(ctx context.Context, id string) (Approval, error)
	Decide(ctx context.Context, id string, approve bool, note string) (Approval, error)
}

type local struct {
	desk *approval.Service
	by   string
}

// Local returns the queue in a state, on which the named person decides.
func Local(ctx context.Context, st *store.Store, by string) (Queue, error) {
	desk, err := approval.New(ctx, st, approval.Options{})
	return local{desk, by}, err
}

func (q local) List(ctx context.Context, state string) ([]Approval, error) {
	return q.desk.List(ctx, nil, state)
}

func (q local) Get(ctx context.Context, id string) (Approval, error) {
	return q.desk.Get(ctx, nil, id)
}

func (q local) Decide(ctx context.Context, id string, approve bool, note string) (Approval, error) {
	a, err := q.desk.Decide(ctx, nil, id, approval.Ruling{Approve: approve, By: q.by, Note: note})
	if approval.Status(err) == http.StatusForbidden {
		err = fmt.Errorf("%w\n  hint: say who you are with --as NAME, or use --url with your own key", err)
	}
	a.Receipt = "" // the gateway may sign with keys that this process does not have
	return a, err
}

type (
	// Anomalies is what was unusual in a window of time.
	Anomalies = anomaly.Report
	// AnomalyKind is rate_spike, burn_spike, retry_loop or novel_path.
	AnomalyKind = anomaly.Kind
	// Mute says which anomalies to snooze.
	Mute = anomaly.Mute
)

// FindAnomalies looks at the window, such as "24h", that ends now.
func FindAnomalies(ctx context.Context, st *store.Store, window string) (Anomalies, error) {
	d, err := anomaly.ParseWindow(window)
	if err != nil {
		return Anomalies{}, err
	}
	return anomaly.Find(ctx, st, time.Now(), d)
}

// Snooze keeps anomalies out of reports, and returns until when.
func Snooze(ctx context.Context, st *store.Store, m Mute) (time.Time, error) {
	return anomaly.Snooze(ctx, st, m, time.Now())
}
