package audit

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

const (
	maxReason     = 2000 // characters of a reason or a destination
	maxInlineArgs = 1 << 10
)

type textField struct {
	name string
	text *string
}

func (e *Event) texts() [24]textField {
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
	// longArgs has a column of its own, so that reading a block takes little memory. Most reads set only Valid.
	longArgs sql.NullString
	// summary has the fields that the indexer needs. It is nil in a row that was read from the database.
	summary *Event
}

// Encode encodes the event. Call it before a transaction, so that the calls that share the commit do not wait for it.
// It writes the JSON by hand, because reflection would be a quarter of what the store costs a call.
func (e Event) Encode() Encoded {
	at := e.Time.UTC().Truncate(time.Microsecond)
	var buffer [768]byte
	b := append(at.AppendFormat(append(buffer[:0], `{"time":"`...), time.RFC3339Nano), '"')
	texts := e.texts()
	var ends [len(texts)]int // where each text ends in the body
	for i, f := range texts {
		maxLen := database.MaxName
		if f.text == &e.Reason || f.text == &e.Destination {
			maxLen = maxReason
		}
		if *f.text != "" {
			*f.text = database.Clean(*f.text, maxLen)
			b, _ = jsontext.AppendQuote(appendName(b, f.name), *f.text) // Clean has replaced invalid UTF-8
			ends[i] = len(b) - len(`"`)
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
	// The event's strings may be slices of a large request. The summary must not keep that alive, so it copies them.
	summary := &Event{Time: at, Gap: e.Gap, Repeat: e.Repeat}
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
	body := string(append(b, '}'))
	for i, f := range summary.texts() {
		text := *texts[i].text
		*f.text = body[ends[i]-len(text) : ends[i]]
		if *f.text != text { // the body has it with an escape
			*f.text = strings.Clone(text)
		}
	}
	return Encoded{database.Nanos(at), body, longArgs, summary}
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
func readRows(c *database.Conn, where string, args ...any) (rows []row) {
	var r row
	query := c.Query(`SELECT id, at, body, long_args IS NOT NULL FROM events WHERE `+where, args...)
	for range query.Each(&r.id, &r.at, &r.body, &r.longArgs.Valid) {
		rows = append(rows, r)
	}
	return rows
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
