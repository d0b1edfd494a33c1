package approval

import (
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
)

// Messages in both directions are signed according to the Standard Webhooks specification.
const (
	idHeader        = "Webhook-Id"
	timestampHeader = "Webhook-Timestamp"
	signatureHeader = "Webhook-Signature"

	secretPrefix   = "whsec_"
	minSecretBytes = 24
	tolerance      = 5 * time.Minute
)

type webhook struct {
	url, publicURL string
	secret         []byte
	log            *slog.Logger
	wake           chan struct{}
}

func newWebhook(options Options) (webhook, error) {
	w := webhook{
		url: options.WebhookURL, publicURL: strings.TrimSuffix(options.PublicURL, "/"),
		log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), wake: make(chan struct{}, 1),
	}
	if w.url == "" && options.WebhookSecret == "" {
		return w, nil
	}
	u, err := url.Parse(w.url)
	if w.url != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return w, errors.New("the approval webhook is not an http:// or https:// URL")
	}
	encoded := strings.TrimPrefix(strings.TrimSpace(options.WebhookSecret), secretPrefix)
	w.secret, err = base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(w.secret) < minSecretBytes {
		return w, fmt.Errorf("the approval webhook needs a secret of %d bytes or more, as %s and base64: "+
			"make one with `echo %[2]s$(openssl rand -base64 32)`", minSecretBytes, secretPrefix)
	}
	return w, nil
}

func (w webhook) signature(id, timestamp string, body []byte) string {
	return "v1," + base64.StdEncoding.EncodeToString(mac(w.secret, append([]byte(id+"."+timestamp+"."), body...)))
}

func (w webhook) verify(header http.Header, body []byte, now time.Time) error {
	id, timestamp := header.Get(idHeader), header.Get(timestampHeader)
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	switch {
	case w.secret == nil:
		return errorf(http.StatusUnauthorized, "this gateway takes no callbacks: it has no webhook secret")
	case id == "" || err != nil:
		return errorf(http.StatusUnauthorized,
			"a callback needs the headers webhook-id, webhook-timestamp and webhook-signature")
	case seconds < now.Add(-tolerance).Unix() || seconds > now.Add(tolerance).Unix():
		return errorf(http.StatusUnauthorized, "the callback's timestamp is more than five minutes from the gateway's clock")
	}
	want := w.signature(id, timestamp, body)
	for signature := range strings.FieldsSeq(header.Get(signatureHeader)) {
		if hmac.Equal([]byte(signature), []byte(want)) {
			return nil
		}
	}
	return errorf(http.StatusUnauthorized, "the callback's signature is wrong")
}

type callback struct {
	ID       string `json:"id"`
	Decision string `json:"decision"`
	By       string `json:"by"`
	Note     string `json:"note"`
}

// Callback applies a signed decision from the user's own approval system.
func (s *Service) Callback(
	ctx context.Context, e *engine.Engine, id string, header http.Header, body []byte,
) (approvals.Approval, error) {
	span := telemetry.StartApproval(ctx, telemetry.Verify)
	if err := s.webhook.verify(header, body, time.Now()); err != nil {
		span.End("invalid")
		return approvals.Approval{}, err
	}
	span.End("valid")
	var c callback
	if err := json.Unmarshal(body, &c); err != nil || c.Decision != "approve" && c.Decision != "reject" {
		return approvals.Approval{}, errorf(http.StatusBadRequest,
			`a callback is {"id": ID, "decision": "approve" or "reject", "by": NAME, "note": TEXT}`)
	}
	// The signature does not cover the path, so this check stops a replay on another approval.
	if c.ID != id {
		return approvals.Approval{}, errorf(http.StatusBadRequest,
			`the callback's "id" must be that of the approval in its path`)
	}
	return s.Decide(ctx, e, id, Decision{Approve: c.Decision == "approve", By: cmp.Or(c.By, "webhook"), Note: c.Note})
}
