package enforce

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// Drain ends all waits for approval, and any that begin later, so that their calls are answered as held.
func (en *Enforcer) Drain() { en.drain() }

// A waiter keeps one request waiting for its approvals, for at most Options.ApprovalWait in all. It must be stopped.
type waiter struct {
	approvals *approval.Service
	ctx       context.Context // ends with the wait
	stop      context.CancelFunc
	onWait    func(approvalID string) error
	onWaitDue *time.Timer
}

func (en *Enforcer) startWait(ctx context.Context, req Request) *waiter {
	ctx, stop := context.WithTimeout(ctx, en.options.ApprovalWait)
	for _, other := range append(slices.Clip(req.EndWait), en.draining) {
		unregister := context.AfterFunc(other, stop)
		context.AfterFunc(ctx, func() { unregister() })
	}
	return &waiter{en.approvals, ctx, stop, req.OnWait, time.NewTimer(time.Second)}
}

// wait returns the state of an approval once it is no longer pending. It returns Pending if the wait ends first.
func (w *waiter) wait(approvalID string) approvals.State {
	const onWaitInterval = 10 * time.Second // well below the idle limits of clients and load balancers
	for w.ctx.Err() == nil {
		state := w.approvals.Wait(w.ctx, approvalID, w.onWaitDue.C)
		switch {
		case w.ctx.Err() != nil: // even if approved: a client that has left must not consume the approval
		case state != approvals.Pending:
			return state
		case w.onWait != nil:
			w.onWaitDue.Reset(onWaitInterval)
			if err := w.onWait(approvalID); err != nil {
				w.stop()
			}
		}
	}
	return approvals.Pending
}

// denyExpired denies a held call whose approval expired while it waited.
func (en *Enforcer) denyExpired(ctx context.Context, held Result) Result {
	d := held.Decision
	d.Verdict, d.Reason, d.Args = lang.Deny, expiredReason(held.ApprovalID), nil
	r := en.RecordDecision(ctx, en.options.Engine(), held.Request, d)
	if r.Refusal == Denied {
		r.Refusal = Expired
	}
	return r
}
