package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// EventKind says what an event records.
type EventKind string

// The kinds.
const (
	KindCall     EventKind = "call"     // a decision
	KindOutput   EventKind = "output"   // the inspection of what an upstream sent
	KindSpend    EventKind = "spend"    // a model's tokens
	KindApproval EventKind = "approval" // a person's decision, a receipt, an expiry
	KindLoad     EventKind = "load"     // a bundle
	KindReset    EventKind = "reset"    // `runs reset`

	// These stand only in a Filter.
	KindAudit EventKind = "audit" // calls and loads
	KindAll   EventKind = "all"
)

// Event is one line of the record. It holds no body, and no arguments unless the gateway was asked to keep them.
type Event struct {
	ID           string       `json:"id,omitempty"` // CHAIN-PLACE; the store gives it
	Kind         EventKind    `json:"kind"`
	Time         time.Time    `json:"time"`
	Request      string       `json:"request_id,omitempty"` // shared by a call and its outputs
	Caller       string       `json:"caller,omitempty"`
	Run          string       `json:"run,omitempty"`
	Conversation string       `json:"conversation,omitempty"`
	Surface      lang.Surface `json:"surface,omitempty"`
	Tool         string       `json:"tool,omitempty"`
	Skill        string       `json:"skill,omitempty"`
	Model        string       `json:"model,omitempty"`

	Verdict    lang.Verdict `json:"verdict,omitempty"`
	Rule       string       `json:"rule,omitempty"`
	Reason     string       `json:"reason,omitempty"`
	Policy     string       `json:"policy,omitempty"`
	Bundle     string       `json:"bundle,omitempty"`
	Would      lang.Verdict `json:"would,omitempty"`
	WouldRule  string       `json:"would_rule,omitempty"`
	CostCents  lang.Amount  `json:"cost_cents,omitzero"` // of a call, whether or not it passed
	ArgsHash   string       `json:"args_hash,omitempty"`
	Signals    []string     `json:"signals,omitempty"`
	ApprovalID string       `json:"approval_id,omitempty"`
	Gap        bool         `json:"gap,omitzero"`    // no rule covered the call
	Repeat     bool         `json:"repeat,omitzero"` // a carried pass or a later round: counted before

	// Under --record-args, with secrets redacted.
	Args        *jsonval.Value `json:"args,omitzero"`
	Destination string         `json:"destination,omitempty"`

	// Of an output.
	Outcome      lang.OutputOutcome `json:"outcome,omitempty"`
	WouldOutcome lang.OutputOutcome `json:"would_outcome,omitempty"`
	SHA256       string             `json:"sha256,omitempty"`
	Length       int                `json:"length,omitzero"`

	Changed []string      `json:"changed,omitempty"` // of a load: POLICY/RULE
	State   ApprovalState `json:"state,omitempty"`   // of an approval
	By      string        `json:"by,omitempty"`
}

// Passed reports whether the event is that of a call that was let through.
func (e *Event) Passed() bool { return e.Kind == KindCall && e.Verdict.Passes() }

// NewRequestID returns an id that starts with the time, so that the ids of one moment share an entry in the index.
func NewRequestID(now time.Time) string {
	var id [14]byte
	binary.BigEndian.PutUint64(id[:], uint64(now.UnixMilli())<<16)
	rand.Read(id[6:])
	return hex.EncodeToString(id[:])
}

// Append adds an event to the record.
func (tx *Tx) Append(entry Entry) { tx.entries = append(tx.entries, entry) }

// Append commits events.
func (s *Store) Append(ctx context.Context, events ...Event) error {
	entries := make([]Entry, len(events))
	for i, e := range events {
		entries[i] = e.Entry()
	}
	return s.Update(ctx, Scope{}, func(tx *Tx) error {
		tx.entries = append(tx.entries, entries...)
		return nil
	})
}

// AppendSoon queues an event that nothing depends on. It joins the next commit, within some milliseconds.
func (s *Store) AppendSoon(e Event) {
	entry := e.Entry()
	work := func(tx *Tx) error {
		tx.Append(entry)
		return nil
	}
	_ = s.submit(&job{work: work}, true) // a failure is logged where it happens
}
