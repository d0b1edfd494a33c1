package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// ApprovalState is where an approval stands.
type ApprovalState string

// The states. Pending and Approved are open; the others are final.
const (
	Pending  ApprovalState = "pending"
	Approved ApprovalState = "approved"
	Rejected ApprovalState = "rejected"
	Expired  ApprovalState = "expired"
	Used     ApprovalState = "used"
)

// Open reports whether the approval has not ended.
func (s ApprovalState) Open() bool { return s == Pending || s == Approved }

// Approval is a held call, or a receipt issued in advance.
type Approval struct {
	ID          string        `json:"id"`
	State       ApprovalState `json:"state"`
	RuleChanged bool          `json:"rule_changed"` // not stored: it depends on the bundle now loaded
	Created     time.Time     `json:"created"`
	Expires     time.Time     `json:"expires"` // of a rejection: until when it answers retries

	Caller       string       `json:"caller"`
	Run          string       `json:"run,omitempty"`
	Conversation string       `json:"conversation,omitempty"`
	Request      string       `json:"request_id,omitempty"`
	Surface      lang.Surface `json:"surface,omitempty"`
	Tool         string       `json:"tool"`
	Skill        string       `json:"skill,omitempty"`
	Shown

	Policy string `json:"policy,omitempty"`
	Rule   string `json:"rule,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Approvers has a list of caller globs for each holding rule that names some. An approver fits every list.
	Approvers [][]string `json:"approvers,omitempty"`

	InAdvance bool      `json:"in_advance,omitzero"` // passes only with its receipt
	By        string    `json:"decided_by,omitempty"`
	Decided   time.Time `json:"decided,omitzero"`
	Note      string    `json:"note,omitempty"`
	Receipt   string    `json:"receipt,omitempty"` // not stored: only whoever approves gets it

	Call  Lock  `json:"-"` // identifies the caller and the call
	Terms Terms `json:"-"`
}

// Terms is what the holding gateway knew, for whichever process decides.
type Terms struct {
	Holders map[string]string `json:"holders,omitempty"` // by POLICY/RULE, the hashes of the rules that held the call
	Lasts   lang.Duration     `json:"lasts"`             // once decided
	Answer  string            `json:"answer,omitempty"`  // the key of a note of kind AnswerNotes, which expires with the approval
}

// keptApproval is the body of a row in `approvals`.
type keptApproval struct {
	Approval
	Kept Terms `json:"terms"`
}

// Shown is what a reviewer sees of a call, with secrets masked. It is erased when the approval ends.
type Shown struct {
	Args        *jsonval.Value `json:"args,omitzero"`
	Inputs      *jsonval.Value `json:"inputs,omitzero"`
	Destination string         `json:"destination,omitempty"`
}

// ApprovalBrief is what an approval's own caller may know.
type ApprovalBrief struct {
	ID          string        `json:"id"`
	State       ApprovalState `json:"state"`
	RuleChanged bool          `json:"rule_changed"`
}

// Brief returns what the caller may know.
func (a Approval) Brief() ApprovalBrief { return ApprovalBrief{a.ID, a.State, a.RuleChanged} }

// Event returns the event that records the approval's present state.
func (a Approval) Event(now time.Time) Event {
	e := Event{
		Kind: KindApproval, Time: now, Request: a.Request, Caller: a.Caller, Run: a.Run, Conversation: a.Conversation,
		Tool: a.Tool, Policy: a.Policy, Rule: a.Rule, ApprovalID: a.ID, State: a.State,
	}
	if a.State != Expired {
		e.By, e.Reason = a.By, a.Note
	}
	return e
}

func (a Approval) body() string {
	a.Shown, a.Receipt, a.RuleChanged = Shown{}, "", false
	for _, name := range []*string{&a.Run, &a.Conversation, &a.Tool, &a.Skill} {
		*name = clean(*name, maxName)
	}
	a.Created, a.Expires, a.Decided = a.Created.UTC(), a.Expires.UTC(), a.Decided.UTC()
	return encode(keptApproval{a, a.Terms})
}

// readApprovals shows an open approval whose time is up as expired, whether or not the sweep has been by.
func readApprovals(c *session, withShown bool, rest string, args ...any) (list []Approval) {
	var body string
	var call []byte
	var shown sql.NullString
	shownColumn := "NULL"
	if withShown {
		shownColumn = "shown"
	}
	for range c.query(`SELECT call_key, body, `+shownColumn+` FROM approvals `+rest, args...).each(&call, &body, &shown) {
		kept := decode[keptApproval](c, body)
		a := kept.Approval
		a.Terms = kept.Kept
		copy(a.Call[:], call)
		if a.State.Open() && !time.Now().Before(a.Expires) {
			a.State = Expired
		}
		if a.State.Open() && shown.Valid {
			a.Shown = decode[Shown](c, shown.String)
		}
		list = append(list, a)
	}
	return list
}

func first[T any](list []T) (v T, found bool) {
	if len(list) == 0 {
		return v, false
	}
	return list[0], true
}

// Approval returns an approval without what it shows.
func (tx *Tx) Approval(id string) (Approval, bool) {
	return first(readApprovals(tx.session, false, `WHERE id = $1`, clean(id, maxName)))
}

// LatestHold returns the newest approval of a call, those issued in advance aside, without what it shows.
func (tx *Tx) LatestHold(call Lock) (Approval, bool) {
	return first(readApprovals(tx.session, false, `WHERE call_key = $1 AND held ORDER BY created DESC LIMIT 1`, call[:]))
}

// AddApproval stores a new approval, or returns an ErrFull. With announce it also joins the webhook's queue.
// The update must hold the lock a.Call.
func (tx *Tx) AddApproval(a Approval, announce bool) error {
	caller, shown, b := noteKey(a.Caller), encode(a.Shown), tx.store.bounds
	var rows, size, latest int64
	tx.query(`SELECT count(*), coalesce(sum(size), 0) FROM approvals WHERE state = $1 AND caller = $2 AND expires > $3`,
		string(a.State), caller, nanos(a.Created)).one(&rows, &size)
	if rows >= b.pending || rows > 0 && size+int64(len(shown)) > b.pendingBytes {
		return fmt.Errorf("%w: a caller may have %d %s approvals, with %d MiB of arguments; some must be decided or expire first", ErrFull, b.pending, a.State, b.pendingBytes>>20)
	}
	// The newest must sort last even if the replicas' clocks differ.
	tx.query(`SELECT coalesce(max(created), 0) FROM approvals WHERE call_key = $1`, a.Call[:]).one(&latest)
	tx.exec(`INSERT INTO approvals (id, caller, call_key, held, state, created, expires, size, announce_at, body, shown)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		a.ID, caller, a.Call[:], !a.InAdvance, string(a.State), max(latest+1, nanos(a.Created)), nanos(a.Expires), len(shown),
		sql.NullInt64{Int64: nanos(a.Created), Valid: announce}, a.body(), shown)
	return nil
}

// SetApproval stores an approval's new state, and erases what it shows if it has ended. The update must hold the lock a.Call.
func (tx *Tx) SetApproval(a Approval) {
	tx.exec(`UPDATE approvals SET state = $2, expires = $3, body = $4, 
		announce_at = CASE WHEN $2 = 'pending' THEN announce_at END, shown = CASE WHEN $5 THEN shown END WHERE id = $1`,
		a.ID, string(a.State), nanos(a.Expires), a.body(), a.State.Open())
	if a.Terms.Answer != "" {
		tx.exec(`UPDATE notes SET expires = $4 WHERE owner = $1 AND kind = $2 AND key = $3`, noteKey(a.Caller), AnswerNotes, noteKey(a.Terms.Answer), nanos(a.Expires))
	}
	tx.erased = tx.erased || !a.State.Open()
}

// Approval returns an approval, or an ErrNotFound.
func (s *Store) Approval(ctx context.Context, id string) (a Approval, err error) {
	var found bool
	err = s.read(ctx, func(c *session) { a, found = first(readApprovals(c, true, `WHERE id = $1`, clean(id, maxName))) })
	if err == nil && !found {
		err = fmt.Errorf("approval %q: %w", clean(id, maxName), ErrNotFound)
	}
	return a, err
}

// ApprovalState is Approval for those who poll: it reads no arguments.
func (s *Store) ApprovalState(ctx context.Context, id string) (state ApprovalState, err error) {
	err = s.read(ctx, func(c *session) {
		a, _ := first(readApprovals(c, false, `WHERE id = $1`, id))
		state = a.State
	})
	return state, err
}

// Approvals lists the pending ones, oldest first, or the newest 1,000 in another state; "" is every state.
func (s *Store) Approvals(ctx context.Context, state ApprovalState) ([]Approval, error) {
	return s.approvals(ctx, state, true)
}

// ApprovalsWithoutArgs is [Store.Approvals] for those who poll: it does not read what [Shown] holds, which may be large.
func (s *Store) ApprovalsWithoutArgs(ctx context.Context, state ApprovalState) ([]Approval, error) {
	return s.approvals(ctx, state, false)
}

func (s *Store) approvals(ctx context.Context, state ApprovalState, withShown bool) (list []Approval, err error) {
	const newest = ` ORDER BY created DESC LIMIT 1000`
	now := nanos(time.Now())
	err = s.read(ctx, func(c *session) {
		switch state {
		case "":
			list = readApprovals(c, withShown, newest)
		case Pending:
			list = readApprovals(c, withShown, `WHERE state = 'pending' AND expires > $1 ORDER BY created`, now)
		case Approved:
			list = readApprovals(c, withShown, `WHERE state = 'approved' AND expires > $1`+newest, now)
		case Expired:
			list = readApprovals(c, withShown, `WHERE state = 'expired' OR state IN ('pending', 'approved') AND expires <= $1`+newest, now)
		default:
			list = readApprovals(c, withShown, `WHERE state = $1`+newest, string(state))
		}
	})
	return list, err
}
