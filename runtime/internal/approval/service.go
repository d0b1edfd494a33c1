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
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/ruleset"
)

// DefaultTTL and MaxTTL limit how long an approved call may pass. PendingTTL is how long a held call awaits a decision.
const (
	DefaultTTL = 5 * time.Minute
	MaxTTL     = 15 * time.Minute
	PendingTTL = 24 * time.Hour
)

type Options struct {
	Keys          []string      // HMAC keys for receipts; the first signs, and all verify; default: a key from the store
	TTL           time.Duration // default: DefaultTTL
	WebhookURL    string
	WebhookSecret string // signs messages to the webhook, and verifies callbacks
	PublicURL     string // the gateway's URL, from which the webhook's callback_url is built
	Log           *slog.Logger
}

// Service manages approvals. It is safe for concurrent use.
type Service struct {
	store   *store.Store
	keys    []signingKey
	ttl     time.Duration
	webhook webhook

	mu        sync.Mutex
	rules     ruleset.Versions // the rule versions of the engine rulesFrom, cached
	rulesFrom *engine.Engine
	decided   chan struct{} // closed and replaced each time this process decides an approval
}

func New(ctx context.Context, st *store.Store, options Options) (*Service, error) {
	ttl := cmp.Or(options.TTL, DefaultTTL)
	hook, err := newWebhook(options)
	if err := cmp.Or(checkTTL(ttl), err); err != nil {
		return nil, err
	}
	keys, err := loadKeys(ctx, st, options.Keys)
	return &Service{store: st, keys: keys, ttl: ttl, webhook: hook, decided: make(chan struct{})}, err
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

// List returns the approvals in the given state; "" means pending, and "all" means any. It includes the calls'
// arguments only if `args` is true, and sets RuleChanged as [Service.Get] does.
func (s *Service) List(ctx context.Context, e *engine.Engine, state string, args bool) ([]approvals.Approval, error) {
	known := []string{"pending", "approved", "rejected", "expired", "used", "all"}
	state = cmp.Or(strings.ToLower(state), known[0])
	if state == "all" {
		state = ""
	} else if !slices.Contains(known, state) {
		return nil, reply.Errorf(http.StatusBadRequest, "unknown state %q: use one of %s", state, strings.Join(known, ", "))
	}
	list, err := s.store.Approvals.List(ctx, approvals.State(state), args)
	if err != nil {
		return nil, err
	}
	rules, err := s.currentRules(ctx, e)
	for i := range list {
		list[i].RuleChanged = ruleChanged(list[i], rules)
	}
	return append([]approvals.Approval{}, list...), err
}

// Get returns one approval. It sets RuleChanged by checking engine e or, if e is nil, the last loaded bundle.
func (s *Service) Get(ctx context.Context, e *engine.Engine, id string) (approvals.Approval, error) {
	a, err := s.store.Approvals.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = reply.Errorf(http.StatusNotFound, "%w; `mcpfw approvals list` shows those that wait", err)
	}
	if err != nil {
		return approvals.Approval{}, err
	}
	rules, err := s.currentRules(ctx, e)
	a.RuleChanged = ruleChanged(a, rules)
	return a, err
}

// currentRules returns the rule versions of engine e or, if e is nil, of the last bundle that a gateway loaded.
func (s *Service) currentRules(ctx context.Context, e *engine.Engine) (ruleset.Versions, error) {
	if e == nil {
		return s.store.Rules.Loaded(ctx)
	}
	return s.engineRules(e), nil
}

func (s *Service) engineRules(e *engine.Engine) ruleset.Versions {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rulesFrom != e {
		s.rules, s.rulesFrom = ruleset.Of(e.Document()), e
	}
	return s.rules
}

// ruleChanged reports whether a rule that held the call has changed since. It reports false if `rules` is empty.
func ruleChanged(a approvals.Approval, rules ruleset.Versions) bool {
	for id, digest := range a.Terms.RuleDigests {
		if len(rules) > 0 && rules[id].Digest != digest {
			return true
		}
	}
	return false
}

// Wait returns an approval's state once it is no longer pending. It returns approvals.Pending if ctx ends or the
// `timeout` channel fires first. Unlike ctx, the channel never cancels a query, which would discard its connection.
func (s *Service) Wait(ctx context.Context, id string, timeout <-chan time.Time) approvals.State {
	const poll = 200 * time.Millisecond // for decisions made in another process
	for {
		s.mu.Lock()
		decided := s.decided
		s.mu.Unlock()
		if state, err := s.store.Approvals.State(ctx, id); err == nil && state != approvals.Pending {
			return state
		}
		select {
		case <-ctx.Done():
			return approvals.Pending
		case <-timeout:
			return approvals.Pending
		case <-decided:
		case <-time.After(poll):
		}
	}
}

func (s *Service) wakeWaiters() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.decided)
	s.decided = make(chan struct{})
}

// Identify returns a key for the call, and a keyed hash of its arguments. Two calls get the same key if they have the
// same caller, tool, canonical arguments and reported destination.
func (s *Service) Identify(call lang.Call) (key store.Lock, argsHash string) {
	canonical := []byte("{}")
	if call.Args.Kind() > jsonval.Null {
		canonical = call.Args.Canonical()
	}
	sum := s.store.Secrets.Hash(canonical)
	return DeriveKey(store.Lock(sum[:]), call.Caller, call.Tool, call.Destination), hex.EncodeToString(sum[:16])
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
		Caller: call.Caller, Run: call.Run, Surface: call.Surface, Tool: call.Tool, Skill: call.Skill,
		Details: MaskedDetails(call, out), Policy: out.Policy, Rule: out.Rule, Reason: out.Reason, Approvers: out.Approvers,
		State: approvals.Pending, Terms: approvals.Terms{TTL: lang.Duration(s.ttl), RuleDigests: map[string]string{}},
	}
	rules := s.engineRules(e)
	for _, id := range out.HoldingRules {
		id = out.Policy + "/" + id
		a.Terms.RuleDigests[id] = rules[id].Digest
	}
	return a
}

// MaskedDetails returns the call as the tool would get it, with secrets masked.
func MaskedDetails(call lang.Call, out engine.Outcome) approvals.Details {
	args, inputs := detect.Mask(cmp.Or(out.Args, call.Args)), detect.Mask(cmp.Or(out.Inputs, call.Inputs))
	destination, _ := detect.Redact(call.Destination, detect.Secret)
	return approvals.Details{Args: storable(args), Inputs: storable(inputs), Destination: destination}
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

// Add stores an approval from [Service.Draft], and queues it for any webhook. Call WakeAnnouncer after the commit.
func (s *Service) Add(tx *store.Tx, a approvals.Approval) error {
	return tx.Approvals.Add(a, s.webhook.url != "")
}
