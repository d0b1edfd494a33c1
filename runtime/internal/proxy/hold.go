package proxy

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// await holds a request open until a person decides, or the wait or the client's patience ends.
func (r *request) await(held enforce.Result) enforce.Result {
	p := r.proxy()
	ctx, stop := r.lingering()
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.reportWaiting(ctx, held.ApprovalID)
	}()
	result := p.options.Enforcer.Await(ctx, held, p.options.ApprovalWait, func() *engine.Engine { return p.config.Load().engine })
	stop()
	<-done
	r.config = p.config.Load()
	return result
}

// reportWaiting sends progress to a client that asked for it, which keeps its own timer from running out.
func (r *request) reportWaiting(ctx context.Context, approval string) {
	token := r.message.Meta(wire.MetaProgress)
	for n, wait := 1, time.Second; token != nil && pause(ctx, wait); n, wait = n+1, keepAliveEvery {
		// Progress must grow, and the server's own is still to come.
		params := jsonval.NewObject(jsonval.Field(wire.MetaProgress, token), jsonval.Field("progress", jsonval.MustParse(strconv.Itoa(n)+"e-9")),
			wire.Text("message", fmt.Sprintf("waiting for a person to approve this call (approval %s)", approval)))
		if r.out.send(frame{Event: upstream.Event{Message: wire.NewRequest(nil, wire.Progress, params)}}) != nil {
			return
		}
	}
}
