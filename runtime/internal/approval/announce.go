package approval

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

type announcement struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      struct {
		approvals.Approval
		CallbackURL string `json:"callback_url"` // only its path, if the gateway does not know its address
	} `json:"data"`
}

// pause is the time from one attempt to the next: 1, 2, 4 … seconds, and at most a quarter of an hour.
func pause(attempt int) time.Duration { return min(time.Second<<min(attempt-1, 10), 15*time.Minute) }

// Announce sends each hold to the webhook until that accepts it or the hold is decided or expires.
// The queue is in the state, so it survives a restart and replicas share it. Announce returns when ctx ends.
func (d *Service) Announce(ctx context.Context) {
	const atOnce = 8
	if d.webhook.url == "" {
		return
	}
	client := &http.Client{
		Timeout:       15 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for {
		due, _ := d.store.Approvals.ClaimAnnouncements(ctx, atOnce, pause) // the store reports its outages, and the queue keeps
		var sending sync.WaitGroup
		for _, a := range due {
			sending.Go(func() {
				err := d.webhook.send(ctx, client, a)
				if err == nil {
					err = d.store.Approvals.MarkAnnounced(ctx, a)
				}
				if err != nil && ctx.Err() == nil {
					d.webhook.log.Warn("the approval webhook failed, and will be tried again", "approval", a.ID, "error", err)
				}
			})
		}
		if sending.Wait(); len(due) == atOnce {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-d.webhook.due:
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (w webhook) send(ctx context.Context, client *http.Client, a approvals.Approval) error {
	message := announcement{Type: "approval.pending", Timestamp: a.Created}
	message.Data.Approval, message.Data.CallbackURL = a, w.publicURL+"/v1/approvals/"+a.ID+"/callback"
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	body = []byte(plain.Line(string(body))) // whoever pastes the JSON into a chat shows invisible characters too
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	id, timestamp := "msg_"+a.ID, strconv.FormatInt(time.Now().Unix(), 10)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(idHeader, id)
	req.Header.Set(timestampHeader, timestamp)
	req.Header.Set(signatureHeader, w.signature(id, timestamp, body))
	res, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which is often a secret
	} else if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with status %d", res.StatusCode)
	}
	return nil
}
