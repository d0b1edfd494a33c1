// Package approval is where people decide on held calls.
//
// Start at Desk. The judge makes a hold with Desk.Draft and Desk.Hold, and spends
// it with Spend; people answer through Desk.Decide, Desk.Issue or a signed Desk.Callback.
package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/ruleset"
)

// How long an approval lasts.
const (
	DefaultTTL = 5 * time.Minute
	MaxTTL     = 15 * time.Minute
	PendingTTL = 24 * time.Hour
)

// Options are a desk's settings.
type Options struct {
	// Keys check receipts, and the first signs them. With none, one is kept in the state.
	Keys []string
	TTL  time.Duration // DefaultTTL unless set

	WebhookURL    string
	WebhookSecret string // signs announcements and checks callbacks
	PublicURL     string // the gateway's, for the callback's address in announcements
	Log           *slog.Logger
}

// Service keeps approvals. It is safe for concurrent use.
type Service struct {
	store   *store.Store
	keys    []key
	ttl     time.Duration
	webhook webhook

	mu        sync.Mutex
	rules     ruleset.Versions
	rulesFrom *engine.Engine
	decided   chan struct{} // closed at this process's next decision
}

// New checks the options.
func New(ctx context.Context, st *store.Store, options Options) (*Service, error) {
	d := &Service{store: st, ttl: cmp.Or(options.TTL, DefaultTTL), decided: make(chan struct{})}
	err := checkTTL(d.ttl)
	if err == nil {
		d.webhook, err = newWebhook(options)
	}
	if err == nil {
		d.keys, err = loadKeys(ctx, st, options.Keys)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

func checkTTL(ttl time.Duration) error {
	if ttl <= 0 || ttl > MaxTTL {
		return refuse(badRequest, "an approval cannot last %s: the most is %s", lang.Duration(ttl), lang.Duration(MaxTTL))
	}
	return nil
}

// TTL returns how long an approval lasts.
func (d *Service) TTL() time.Duration { return d.ttl }

// List returns the approvals in a state: pending if it is empty, or "all". The engine, if not nil, sets RuleChanged.
func (d *Service) List(ctx context.Context, e *engine.Engine, state string) ([]approvals.Approval, error) {
	return d.list(ctx, e, state, true)
}

// ListWithoutArgs is List without the calls' arguments.
func (d *Service) ListWithoutArgs(ctx context.Context, e *engine.Engine, state string) ([]approvals.Approval, error) {
	return d.list(ctx, e, state, false)
}

func (d *Service) list(ctx context.Context, e *engine.Engine, state string, details bool) ([]approvals.Approval, error) {
	known := []string{"pending", "approved", "rejected", "expired", "used", "all"}
	switch state = cmp.Or(strings.ToLower(state), known[0]); {
	case state == "all":
		state = ""
	case !slices.Contains(known, state):
		return nil, refuse(badRequest, "unknown state %q: use one of %s", state, strings.Join(known, ", "))
	}
	list, err := d.store.Approvals.List(ctx, approvals.State(state), details)
	if err != nil {
		return nil, err
	}
	rules, err := d.rulesOf(ctx, e)
	for i := range list {
		list[i].RuleChanged = changed(list[i], rules)
	}
	return append([]approvals.Approval{}, list...), err
}

// Get returns one approval. The engine, if not nil, sets RuleChanged.
func (d *Service) Get(ctx context.Context, e *engine.Engine, id string) (approvals.Approval, error) {
	a, err := d.store.Approvals.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w; `mcpfw approvals list` shows those that wait", err)
	}
	if err != nil {
		return approvals.Approval{}, err
	}
	rules, err := d.rulesOf(ctx, e)
	a.RuleChanged = changed(a, rules)
	return a, err
}

// rulesOf returns the rules of the engine or, without one, of the last bundle that a gateway loaded.
func (d *Service) rulesOf(ctx context.Context, e *engine.Engine) (ruleset.Versions, error) {
	if e == nil {
		return d.store.Rules.Loaded(ctx)
	}
	return d.rulesIn(e), nil
}

func (d *Service) rulesIn(e *engine.Engine) ruleset.Versions {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rulesFrom != e {
		d.rules, d.rulesFrom = ruleset.Of(e.Document()), e
	}
	return d.rules
}

func changed(a approvals.Approval, rules ruleset.Versions) bool {
	if len(rules) == 0 {
		return false
	}
	for id, hash := range a.Terms.RuleDigests {
		if rules[id].Digest != hash {
			return true
		}
	}
	return false
}

// Wait returns an approval's state once it is no longer pending. It returns approvals.Pending if ctx ends or
// timeout fires first. Unlike ctx, timeout never cancels a query, which would cost a database connection.
func (d *Service) Wait(ctx context.Context, id string, timeout <-chan time.Time) approvals.State {
	const poll = 200 * time.Millisecond // for decisions made in another process
	for {
		d.mu.Lock()
		decided := d.decided
		d.mu.Unlock()
		if state, err := d.store.Approvals.State(ctx, id); err == nil && state != approvals.Pending {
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

func (d *Service) wakeWaiters() {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.decided)
	d.decided = make(chan struct{})
}
