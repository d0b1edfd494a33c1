// Package approval lets people decide on held calls. The enforcer requests an approval with [Service.Draft] and
// [Service.Add]. People answer through [Service.Decide], [Service.Issue] or a signed [Service.Callback].
// An error that the client caused has a [reply.Status].
package approval

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// DefaultTTL and MaxTTL limit how long an approved call may pass. PendingTTL is how long a held call awaits a decision.
const (
	DefaultTTL = 5 * time.Minute
	MaxTTL     = 15 * time.Minute
	PendingTTL = 24 * time.Hour
)

// DeclineTTL is how long a user's no stands. It stops an agent from asking in a loop, and lets a user undo a mistake soon.
const DeclineTTL = 30 * time.Second

type Options struct {
	Keys          []string      // HMAC keys for receipts; the first signs, and all verify; default: a key from the store
	TTL           time.Duration // default: DefaultTTL
	WebhookURL    string
	WebhookSecret string // signs messages to the webhook, and verifies callbacks
	PublicURL     string // the gateway's URL, from which the webhook's callback_url is built
	Slack         bool   // queue a Slack message for each hold
	Log           *slog.Logger
}

// Service manages approvals. It is safe for concurrent use.
type Service struct {
	store   *store.Store
	keys    []signingKey
	ttl     time.Duration
	webhook webhook
	slack   bool
	watcher watcher
	reading *semaphore.Weighted // the bytes of details that are in use
	facts   atomic.Pointer[bundleFacts]
}

func New(ctx context.Context, st *store.Store, options Options) (*Service, error) {
	ttl := cmp.Or(options.TTL, DefaultTTL)
	hook, err := newWebhook(options)
	if err := cmp.Or(checkTTL(ttl), err); err != nil {
		return nil, err
	}
	keys, err := loadKeys(ctx, st, options.Keys)
	return &Service{
		store: st, keys: keys, ttl: ttl, webhook: hook, slack: options.Slack,
		watcher: watcher{store: st.Approvals}, reading: semaphore.NewWeighted(detailsBudget),
	}, err
}

func checkTTL(ttl time.Duration) error {
	if ttl <= 0 || ttl > MaxTTL {
		return reply.Errorf(http.StatusBadRequest, "an approval cannot last %s: the most is %s",
			lang.Duration(ttl), lang.Duration(MaxTTL))
	}
	return nil
}

// TTL returns how long an approval stays valid once it is given.
func (s *Service) TTL() time.Duration { return s.ttl }

var noArgs = jsonval.NewObject()

// Identify returns a key for the call, and a keyed hash of its arguments. Two calls get the same key if they have the
// same caller, tool, canonical arguments and reported destination.
func (s *Service) Identify(call lang.Call) (key store.Lock, argsHash string) {
	sum := s.store.Secrets.Hash(cmp.Or(call.Args.NonNull(), noArgs))
	return DeriveKey(store.Lock(sum[:]), call.Caller, call.Tool, call.Destination), hex.EncodeToString(sum[:16])
}

// InContext returns the key that an approval of a call has. It belongs to the call's subject, and to its folders, since
// the same arguments may name other files elsewhere.
func InContext(key store.Lock, call lang.Call) store.Lock {
	return DeriveKey(key, "context", call.Subject, call.Cwd, call.Home, call.Project)
}

// DeriveKey hashes a key and further parts into a new key.
func DeriveKey(key store.Lock, parts ...string) store.Lock {
	text := append(make([]byte, 0, 128), key[:]...)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return store.Lock(sum[:])
}

// Draft returns a pending approval for a held call. It scans the arguments, so prefer to call it outside a transaction.
func (s *Service) Draft(e *engine.Engine, call lang.Call, out engine.Outcome) approvals.Approval {
	a := approvals.Approval{
		ID: "apr_" + strings.ToLower(rand.Text()[:20]), Created: call.At, Expires: call.At.Add(PendingTTL),
		Caller: call.Caller, Subject: call.Subject, Run: call.Run, Surface: call.Surface, Tool: call.Tool, Skill: call.Skill,
		Details: maskedDetails(call, out), Policy: out.Policy, Rule: out.Rule, Reason: out.Reason,
		State: approvals.Pending, Terms: approvals.Terms{TTL: lang.Duration(s.ttl), RuleDigests: map[string]string{}},
	}
	a.Server, a.Terms.Owner = s.ScopeOf(e, call).server.shown, call.Identity().Owner()
	a.Require(out.Requirements)
	rules := s.rulesOf(e)
	for _, id := range out.Requirements.Rules() {
		id = out.Policy + "/" + id
		a.Terms.RuleDigests[id] = rules[id].Digest
	}
	return a
}

// Mask returns a call's arguments and destination as they may be stored, with secrets masked.
func Mask(args *jsonval.Value, destination string) (*jsonval.Value, string) {
	return storable(detect.Mask(args)), MaskText(destination)
}

// MaskText returns a text as it may be stored, with secrets masked.
func MaskText(text string) string {
	text, _ = detect.Redact(text, detect.Secret)
	return text
}

// maskedDetails returns the call as the tool would get it, with secrets masked.
func maskedDetails(call lang.Call, out engine.Outcome) approvals.Details {
	return approvals.Details{
		Args:        asText(storable(maskForReviewer(cmp.Or(out.Args, call.Args)))),
		Inputs:      asText(storable(maskForReviewer(cmp.Or(out.Inputs, call.Inputs)))),
		Destination: MaskText(call.Destination), Folders: call.MapFolders(MaskText),
		Untrusted: MaskUntrusted(call, out),
	}
}

func asText(v *jsonval.Value) jsontext.Value {
	if v == nil {
		return nil
	}
	return v.Bytes()
}

// storable turns JSON that exceeds the default limits into a string, since the store's readers could not parse it.
func storable(v *jsonval.Value) *jsonval.Value {
	if v == nil {
		return nil
	}
	if _, err := jsonval.Parse(v.Bytes(), jsonval.Limits{}); err != nil {
		return jsonval.NewString(v.String())
	}
	return v
}

// Add stores an approval from [Service.Draft], and queues its announcement. Call WakeAnnouncer after the commit.
func (s *Service) Add(tx *store.Tx, a approvals.Approval, announceDelay time.Duration) error {
	return tx.Approvals.Add(a, approvals.Announcement{Webhook: s.webhook.url != "", Slack: s.slack, Delay: announceDelay})
}

// AnnounceNow ends the delay of an approval's announcement. If the store fails, the delay runs out by itself.
func (s *Service) AnnounceNow(ctx context.Context, id string) {
	if a, err := s.store.Approvals.Get(ctx, id); err == nil && s.store.Approvals.EndAnnounceDelay(ctx, a) == nil {
		s.WakeAnnouncer()
	}
}
