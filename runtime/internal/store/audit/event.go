package audit

import (
	"crypto/rand"
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Kind says what an event records.
type Kind string

const (
	KindCall     Kind = "call"     // the decision on a call
	KindOutput   Kind = "output"   // the inspection of what an upstream sent
	KindSpend    Kind = "spend"    // the cost of a model's tokens
	KindApproval Kind = "approval" // a person's decision, a receipt, an expiry
	KindLoad     Kind = "load"     // the loading of a bundle
	KindReset    Kind = "reset"    // `runs reset`

	// No event has these kinds. A Filter uses them to select several kinds.
	KindAudit Kind = "audit" // calls and loads
	KindAll   Kind = "all"
)

// Event is one entry of the audit log. It never contains a result, and arguments only under --record-args.
type Event struct {
	ID           string       `json:"id,omitempty"` // CHAIN-SEQ, set when the event is read
	Kind         Kind         `json:"kind"`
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
	CostCents  lang.Amount  `json:"cost_cents,omitzero"` // set for a call even if it was refused
	ArgsHash   string       `json:"args_hash,omitempty"`
	Signals    []string     `json:"signals,omitempty"`
	ApprovalID string       `json:"approval_id,omitempty"`
	Gap        bool         `json:"gap,omitzero"`    // no rule covered the call
	Repeat     bool         `json:"repeat,omitzero"` // the call was counted before, as for a follow-up request

	// Set under --record-args, with secrets redacted.
	Args        *jsonval.Value `json:"args,omitzero"`
	Destination string         `json:"destination,omitempty"`

	// Set for an output.
	Outcome      lang.OutputOutcome `json:"outcome,omitempty"`
	WouldOutcome lang.OutputOutcome `json:"would_outcome,omitempty"`
	SHA256       string             `json:"sha256,omitempty"`
	Length       int                `json:"length,omitzero"`

	Changed []string `json:"changed,omitempty"` // for a load, as POLICY/RULE
	State   string   `json:"state,omitempty"`   // for an approval: an approvals.State
	By      string   `json:"by,omitempty"`
}

// Passed reports whether the event is that of a call that was let through.
func (e *Event) Passed() bool {
	return e.Kind == KindCall && e.Verdict.Passes() && e.Outcome != lang.NotSent
}

// NewRequestID returns an id that starts with the time, so that requests close in time can share one index key.
func NewRequestID(now time.Time) string {
	var id [14]byte
	binary.BigEndian.PutUint64(id[:], uint64(now.UnixMilli())<<16)
	rand.Read(id[6:])
	return hex.EncodeToString(id[:])
}

const (
	maxReason     = 2000 // characters of a reason or a destination
	maxInlineArgs = 1 << 10
)

type textField struct {
	name string
	text *string
}

func (e *Event) textFields() [24]textField {
	return [...]textField{
		{"kind", (*string)(&e.Kind)}, {"request_id", &e.Request}, {"caller", &e.Caller}, {"run", &e.Run},
		{"conversation", &e.Conversation}, {"surface", (*string)(&e.Surface)}, {"tool", &e.Tool}, {"skill", &e.Skill},
		{"model", &e.Model}, {"verdict", (*string)(&e.Verdict)}, {"rule", &e.Rule}, {"reason", &e.Reason},
		{"policy", &e.Policy}, {"bundle", &e.Bundle}, {"args_hash", &e.ArgsHash}, {"outcome", (*string)(&e.Outcome)},
		{"sha256", &e.SHA256}, {"would", (*string)(&e.Would)}, {"would_rule", &e.WouldRule},
		{"would_outcome", (*string)(&e.WouldOutcome)}, {"approval_id", &e.ApprovalID},
		{"destination", &e.Destination}, {"state", &e.State}, {"by", &e.By},
	}
}

// Encoded is an event that is ready to be appended.
type Encoded struct {
	at   int64
	body string
	// longArgs has arguments over maxInlineArgs bytes. It is a separate column, so that most queries need not load them.
	longArgs sql.NullString
	// summary has the fields that the indexer needs. It is nil in a row that was read from the database.
	summary *Event
}

// Encode encodes the event. Call it before the transaction starts, so as not to delay other updates that share it. The
// JSON is written by hand, because reflection would take a quarter of the time that the store spends on each call.
func (e Event) Encode() Encoded {
	at := e.Time.UTC().Truncate(time.Microsecond)
	var buffer [768]byte
	b := append(at.AppendFormat(append(buffer[:0], `{"time":"`...), time.RFC3339Nano), '"')
	// The summary gets copies of the strings. The originals may be slices of a large request, and would keep it alive.
	summary := &Event{Time: at, Gap: e.Gap, Repeat: e.Repeat}
	copies := summary.textFields()
	for i, f := range e.textFields() {
		maxLen := database.MaxName
		if f.text == &e.Reason || f.text == &e.Destination {
			maxLen = maxReason
		}
		if *f.text != "" {
			*copies[i].text = strings.Clone(database.Clean(*f.text, maxLen))
			b, _ = jsontext.AppendQuote(appendName(b, f.name), *copies[i].text) // Clean has replaced invalid UTF-8
		}
	}
	if e.Length != 0 {
		b = strconv.AppendInt(appendName(b, "length"), int64(e.Length), 10)
	}
	if e.Gap {
		b = append(b, `,"gap":true`...)
	}
	if e.Repeat {
		b = append(b, `,"repeat":true`...)
	}
	if !e.CostCents.IsZero() {
		b = append(appendName(b, "cost_cents"), e.CostCents.String()...)
		summary.CostCents, _ = lang.ParseAmount(strings.Clone(e.CostCents.String()))
	}
	if len(e.Signals) > 0 {
		b = append(appendName(b, "signals"), database.Encode(e.Signals)...)
	}
	if len(e.Changed) > 0 {
		b = append(appendName(b, "changed"), database.Encode(e.Changed)...)
	}
	var longArgs sql.NullString
	if e.Args != nil {
		if args := e.Args.String(); len(args) > maxInlineArgs {
			longArgs = sql.NullString{String: args, Valid: true}
		} else {
			b = append(appendName(b, "args"), args...)
		}
	}
	return Encoded{database.Nanos(at), string(append(b, '}')), longArgs, summary}
}

func appendName(b []byte, name string) []byte {
	return append(append(append(b, ',', '"'), name...), '"', ':')
}

// A row is an event as the table stores it.
type row struct {
	id int64
	Encoded
}

// readRows returns the rows that meet a condition, without their long arguments.
func readRows(c *database.Conn, where string, args ...any) []row {
	var r row
	query := c.Query(`SELECT id, at, body, long_args IS NOT NULL FROM events WHERE `+where, args...)
	return database.Collect(query, &r, &r.id, &r.at, &r.body, &r.longArgs.Valid)
}

func readRange(c *database.Conn, first, last int64) []row {
	return readRows(c, `id BETWEEN $1 AND $2 ORDER BY id`, first, last)
}

// decode returns the row's event without its long arguments, or an empty event and an error.
func (r row) decode() (*Event, error) {
	e := new(Event)
	if err := json.Unmarshal([]byte(r.body), e); err != nil {
		return new(Event), fmt.Errorf("event %s cannot be read; run `mcpfw events verify`", formatID(r.id))
	}
	e.ID = formatID(r.id)
	return e, nil
}
