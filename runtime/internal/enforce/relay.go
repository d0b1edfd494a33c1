package enforce

import (
	"context"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// CheckSpendCap records and returns a denial if the request's run may spend no more. It counts nothing.
func (en *Enforcer) CheckSpendCap(ctx context.Context, e *engine.Engine, req Request) (r Result, over bool, err error) {
	m := e.Match(req.arrived().Call)
	if len(m.Keys()) == 0 {
		return Result{}, false, nil
	}
	var d lang.Decision
	if err := en.store.Counters.Read(ctx, func(past engine.History) { d, over = m.OverCap(past) }); err != nil || !over {
		return Result{}, false, err
	}
	return en.RecordDecision(ctx, e, req, d), true, nil
}
