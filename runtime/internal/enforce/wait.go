package enforce

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// When Request.OnWait is called. The interval is well below the idle limits of clients and load balancers.
const (
	firstOnWait    = time.Second
	onWaitInterval = 10 * time.Second
)

// Drain ends all waits for approval, and any that begin later, so that their calls are answered as held.
func (en *Enforcer) Drain() { en.drain() }

// A waiter keeps one request waiting for its approvals, for at most Options.ApprovalWait in all.
type waiter struct {
	approvals *approval.Service
	ctx       context.Context // ends with the wait
	stop      func()
	onWait    func(approvalID string) error
	onWaitDue *time.Timer
}

// startWait returns a waiter, which must be stopped.
func (en *Enforcer) startWait(ctx context.Context, req Request) *waiter {
	ctx, cancel := context.WithTimeout(ctx, en.options.ApprovalWait)
	var releases []func() bool
	for _, other := range append(slices.Clip(req.EndWait), en.draining) {
		releases = append(releases, context.AfterFunc(other, cancel))
	}
	stop := func() {
		cancel()
		for _, release := range releases {
			release()
		}
	}
	return &waiter{en.approvals, ctx, stop, req.OnWait, time.NewTimer(firstOnWait)}
}

// wait returns the state of an approval once it has left pending. It returns approvals.Pending if the wait ends first.
func (w *waiter) wait(approvalID string) approvals.State {
	for w.ctx.Err() == nil {
		state := w.approvals.Wait(w.ctx, approvalID, w.onWaitDue.C)
		if w.ctx.Err() != nil {
			break // Even if it was approved: an approval must not be used up for a client that has left.
		}
		if state != approvals.Pending {
			return state
		}
		w.onWaitDue.Reset(onWaitInterval)
		if w.onWait == nil {
			continue
		}
		if err := w.onWait(approvalID); err != nil {
			break
		}
	}
	return approvals.Pending
}
