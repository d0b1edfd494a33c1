package approval

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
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

// backoff is the time from one attempt to the next: 1, 2, 4 … seconds, and at most a quarter of an hour.
func backoff(attempt int) time.Duration { return min(time.Second<<min(attempt-1, 10), 15*time.Minute) }

// Announce sends each pending approval to the webhook, and retries until the webhook accepts it or it is no longer
// pending. The queue is in the store, so it survives a restart and replicas share it. Announce returns when ctx ends.
func (s *Service) Announce(ctx context.Context) {
	const batchSize = 8
	if s.webhook.url == "" {
		return
	}
	client := &http.Client{
		Timeout:       15 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for {
		due, _ := s.store.Approvals.ClaimAnnouncements(ctx, batchSize, backoff) // the store logs its outages
		var sending sync.WaitGroup
		for _, a := range due {
			sending.Go(func() {
				err := s.webhook.send(ctx, client, a)
				if err == nil {
					err = s.store.Approvals.MarkAnnounced(ctx, a)
				}
				if err != nil && ctx.Err() == nil {
					s.webhook.log.Warn("the approval webhook failed, and will be tried again", "approval", a.ID, "error", err)
				}
			})
		}
		sending.Wait()
		if len(due) == batchSize {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-s.webhook.wake:
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// WakeAnnouncer tells Announce that an approval was added.
func (s *Service) WakeAnnouncer() {
	select {
	case s.webhook.wake <- struct{}{}:
	default:
	}
}

func (w webhook) send(ctx context.Context, client *http.Client, a approvals.Approval) error {
	message := announcement{Type: "approval.pending", Timestamp: a.Created}
	message.Data.Approval, message.Data.CallbackURL = a, w.publicURL+"/v1/approvals/"+a.ID+"/callback"
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	body = []byte(plain.Line(string(body))) // escape invisible characters, so that they show in a chat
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
	if err != nil {
		return errors.Unwrap(err) // err is a *url.Error, which quotes the URL, and that is often a secret
	}
	defer res.Body.Close()
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with status %d", res.StatusCode)
	}
	return nil
}
