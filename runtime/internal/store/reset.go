package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/store/trust"
)

// Reset describes a request to clear a history.
type Reset struct {
	By string // who makes it, for the audit log
	// Sent also forgets the values that were sent. Those that an attacker has planted can then become trusted.
	Sent bool
}

// ResetCaller deletes the counters, grants and trusted values of a caller and of all its subjects, and returns the number
// of counters deleted. Counters that a whole policy shares stay. The audit log records the reset.
func (s *Store) ResetCaller(ctx context.Context, caller string, r Reset) (int, error) {
	if caller == "" {
		return 0, errors.New("name the caller whose history to clear")
	}
	caller = database.CleanName(caller)
	owners, err := s.ownersWhere(ctx, func(c, _ string) bool { return c == caller })
	known := len(owners) > 0
	if err == nil && !known {
		known, err = s.Analytics.HasCaller(ctx, caller)
	}
	if err != nil {
		return 0, err
	}
	if !known {
		return 0, fmt.Errorf("caller %q: %w in this state; `mcpfw runs` lists the callers", caller, ErrNotFound)
	}
	return s.reset(ctx, append(owners, caller), r, audit.Event{Caller: caller})
}

// ResetSubject is [Store.ResetCaller] for the subject of a token, under any caller. What a whole caller shares stays.
func (s *Store) ResetSubject(ctx context.Context, subject string, r Reset) (int, error) {
	if subject == "" {
		return 0, errors.New("name the subject whose history to clear")
	}
	owners, err := s.ownersWhere(ctx, func(_, s string) bool { return s == subject })
	if err == nil && len(owners) == 0 {
		err = s.checkHadToken(ctx, subject)
	}
	if err != nil {
		return 0, err
	}
	return s.reset(ctx, owners, r, audit.Event{Subject: subject})
}

// checkHadToken tells a subject whose history is empty from one that is misspelt, or has none of its own.
func (s *Store) checkHadToken(ctx context.Context, subject string) error {
	page, err := s.Audit.Search(ctx, audit.Filter{Subject: subject, Limit: 1})
	switch {
	case err != nil:
		return err
	case len(page.Events) == 0:
		return fmt.Errorf("subject %q: %w in this state; `mcpfw runs` lists the subjects", subject, ErrNotFound)
	case page.Events[0].Claims == nil:
		const format = "subject %q has no token, so its history is its caller's: use `mcpfw runs reset %s`"
		return fmt.Errorf(format, subject, page.Events[0].Caller)
	}
	return nil
}

// ownersWhere returns the owners that have counters or records of trust, and whose caller and subject pass a test.
func (s *Store) ownersWhere(ctx context.Context, test func(caller, subject string) bool) ([]string, error) {
	owners, err := s.Counters.Owners(ctx)
	if err != nil {
		return nil, err
	}
	withTrust, err := s.Trust.Owners(ctx)
	owners = slices.Compact(slices.Sorted(slices.Values(append(owners, withTrust...))))
	return slices.DeleteFunc(owners, func(owner string) bool { return !test(lang.SplitOwner(owner)) }), err
}

func (s *Store) reset(ctx context.Context, owners []string, r Reset, event audit.Event) (deleted int, err error) {
	event.Kind, event.Time, event.By = audit.KindReset, time.Now(), r.By
	if r.Sent {
		event.Reason = "also the values that were sent"
	}
	err = s.db.Write(ctx, Scope{}, func(tx *database.Tx) {
		for _, owner := range owners {
			s.Notes.In(tx).DeleteKind(owner, notes.KindGrant)
			s.Notes.In(tx).DeleteKind(owner, notes.KindUnanswered)
		}
		s.Audit.In(tx).Append(event.Encode())
	})
	for i := 0; i < len(owners) && err == nil; i++ {
		var n int
		n, err = s.Counters.DeleteOwner(ctx, owners[i])
		deleted += n
		if err == nil {
			err = s.Trust.DeleteOwner(ctx, owners[i], trust.Trusted)
		}
		if err == nil && r.Sent {
			err = s.Trust.DeleteOwner(ctx, owners[i], trust.Sent)
		}
	}
	return deleted, err
}
