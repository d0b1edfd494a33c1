package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A row's body is its event's JSON. It is written field by field, because
// reflection would be a quarter of what the store costs a call.

// The characters that the record keeps of a name and of a reason.
const (
	maxName   = 200
	maxReason = 2000
)

const maxInlineArgs = 1 << 10

// clean makes a caller's text fit for any column: PostgreSQL takes neither NUL nor bad UTF-8, and no long key.
func clean(s string, most int) string {
	if !utf8.ValidString(s) || strings.IndexByte(s, 0) >= 0 {
		s = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
	}
	if len(s) <= most {
		return s
	}
	return plain.Cut(s, most)
}

type textField struct {
	name string
	text *string
}

func (e *Event) texts() [24]textField {
	return [...]textField{
		{"kind", (*string)(&e.Kind)}, {"request_id", &e.Request}, {"caller", &e.Caller}, {"run", &e.Run}, {"conversation", &e.Conversation},
		{"surface", (*string)(&e.Surface)}, {"tool", &e.Tool}, {"skill", &e.Skill}, {"model", &e.Model},
		{"verdict", (*string)(&e.Verdict)}, {"rule", &e.Rule}, {"reason", &e.Reason}, {"policy", &e.Policy}, {"bundle", &e.Bundle},
		{"args_hash", &e.ArgsHash}, {"outcome", (*string)(&e.Outcome)}, {"sha256", &e.SHA256},
		{"would", (*string)(&e.Would)}, {"would_rule", &e.WouldRule}, {"would_outcome", (*string)(&e.WouldOutcome)},
		{"approval_id", &e.ApprovalID}, {"destination", &e.Destination}, {"state", (*string)(&e.State)}, {"by", &e.By},
	}
}

// Entry is an event that is ready to be appended.
type Entry struct {
	at   int64
	body string
	// Long arguments have a column of their own, so that reading a block of rows takes little memory.
	longArgs sql.NullString // of a row that was read, only Valid is set
	gist     *Event         // what digesting needs, if the entry was made in this process
}

// Entry encodes the event, which is best done before a transaction.
func (e Event) Entry() Entry {
	at := e.Time.UTC().Truncate(time.Microsecond)
	var room [768]byte
	b := append(at.AppendFormat(append(room[:0], `{"time":"`...), time.RFC3339Nano), '"')
	texts := e.texts()
	var ends [len(texts)]int
	for i, f := range texts {
		most := maxName
		if f.text == &e.Reason || f.text == &e.Destination {
			most = maxReason
		}
		if *f.text != "" {
			*f.text = clean(*f.text, most)
			b = appendText(appendName(b, f.name), *f.text)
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
	if !e.CostCents.IsZero() {
		b = append(appendName(b, "cost_cents"), e.CostCents.String()...)
	}
	if len(e.Signals) > 0 {
		b = append(appendName(b, "signals"), encode(e.Signals)...)
	}
	if len(e.Changed) > 0 {
		b = append(appendName(b, "changed"), encode(e.Changed)...)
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

	// A name may be a slice of a large request, which the gist must not keep alive.
	gist := &Event{Time: at, Gap: e.Gap, Repeat: e.Repeat}
	for i, f := range gist.texts() {
		text := *texts[i].text
		if *f.text = body[ends[i]-len(text) : ends[i]]; *f.text != text {
			*f.text = strings.Clone(text) // it has an escape
		}
	}
	if !e.CostCents.IsZero() {
		gist.CostCents, _ = lang.ParseAmount(strings.Clone(e.CostCents.String())) // it was an amount
	}
	return Entry{nanos(at), body, longArgs, gist}
}

func appendName(b []byte, name string) []byte {
	return append(append(append(b, ',', '"'), name...), '"', ':')
}

func appendText(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // it fails only on bad UTF-8, which clean has replaced
	return b
}

// A row is an event as the table holds it.
type row struct {
	id int64
	Entry
}

const rowColumns = `id, at, body, long_args IS NOT NULL`

func (r *row) columns() []any { return []any{&r.id, &r.at, &r.body, &r.longArgs.Valid} }

// event decodes the row, but for long arguments.
func (r row) event() (*Event, error) {
	e := new(Event)
	if json.Unmarshal([]byte(r.body), e) != nil {
		return new(Event), fmt.Errorf("event %s cannot be read; run `mcpfw events verify`", idText(r.id))
	}
	e.ID = idText(r.id)
	return e, nil
}

// whole returns the row's event if it meets the conditions, and else nil.
func (s *Store) whole(ctx context.Context, r row, conditions []condition) (*Event, error) {
	e, err := r.event()
	if err != nil || !e.meets(conditions) {
		return nil, err
	}
	if !r.longArgs.Valid {
		return e, nil
	}
	var args []byte
	if err := s.read(ctx, func(c *session) { c.query(`SELECT long_args FROM events WHERE id = $1`, r.id).one(&args) }); err != nil || args == nil {
		return nil, err // or it was pruned just now
	}
	if e.Args, err = jsonval.Parse(args, jsonval.Limits{Depth: 10_000, Nodes: math.MaxInt32}); err != nil {
		return nil, fmt.Errorf("the arguments of event %s cannot be read; run `mcpfw events verify`", e.ID)
	}
	return e, nil
}
