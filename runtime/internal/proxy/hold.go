package proxy

import (
	"fmt"
	"strconv"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// reportWaiting returns an OnWait that sends progress to a client that asked for it, so that it does not time out.
func (r *request) reportWaiting() func(approvalID string) error {
	token, n := r.message.Meta(wire.MetaProgress), 0
	if token == nil {
		return nil
	}
	return func(approvalID string) error {
		n++ // Progress must grow, and the server's own is still to come.
		params := jsonval.NewObject(jsonval.Field(wire.MetaProgress, token), jsonval.Field("progress", jsonval.MustParse(strconv.Itoa(n)+"e-9")),
			wire.Text("message", fmt.Sprintf("waiting for a person to approve this call (approval %s)", approvalID)))
		return r.out.send(frame{Event: upstream.Event{Message: wire.NewRequest(nil, wire.Progress, params)}})
	}
}
