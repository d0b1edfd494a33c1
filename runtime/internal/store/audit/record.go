package audit

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// An event's body, which its hash covers, is a record or, if that would be too large for a segment, a JSON object.
//
// A record is a series of fields. Each is a tag, which is the field's number, a varint, and the bytes of the value. The
// varint is four times the number of those bytes, plus their form. No tag is 0 or '{'.
const (
	formText = iota
	formHex  // from here on, lower-case hexadecimal digits are stored as the bytes that they spell
	formUUID
	formDigest // hexadecimal after digestPrefix
)

const digestPrefix = "sha256:"

// Fields are numbered from 1 in the order of [Event.textFields], and then as below. Never change a number.
const (
	tagLength = 48 + iota
	tagGap
	tagRepeat
	tagCost
	tagSignals
	tagChanged
	tagArgs
	tagUsualReason // the reason is usualReason followed by the rule
	tagFoldersReported
	tagClaims
	tagApprovers
	tagMayRunElsewhere
	tagUntrusted
	tagTrust
)

const usualReason = "allowed by rule "

const (
	maxReason     = 2000 // characters of a reason or a destination
	maxInlineArgs = 1 << 10
	maxRecord     = maxSegment - 64 // leaves room for what a segment adds to its first event
)

var errDamaged = errors.New("it is damaged")

func (e *Event) textFields() [30]*string {
	return [...]*string{
		(*string)(&e.Kind), &e.Request, &e.Caller, &e.Run, &e.Conversation, (*string)(&e.Surface), &e.Tool, &e.Skill,
		&e.Model, (*string)(&e.Verdict), &e.Rule, &e.Reason, &e.Policy, &e.Bundle, &e.ArgsHash, (*string)(&e.Outcome),
		&e.SHA256, (*string)(&e.Would), &e.WouldRule, (*string)(&e.WouldOutcome), &e.ApprovalID, &e.Destination,
		&e.State, &e.By, &e.Cwd, &e.Home, &e.Project, &e.Subject, &e.BySubject, &e.Server,
	}
}

// Encoded is an event that is ready to be appended.
type Encoded struct {
	time     time.Time // with its monotonic reading
	body     string
	longArgs string // arguments over maxInlineArgs bytes are kept apart, so that most queries need not load them
}

// storedTime returns an event's time as it is stored and hashed: in nanoseconds, but only to the microsecond.
func storedTime(t time.Time) int64 { return database.Nanos(t) / 1000 * 1000 }

// Encode encodes the event. Call it before the transaction starts, so as not to delay other updates that share it.
func (e Event) Encode() Encoded {
	var buffer [512]byte
	b := buffer[:0]
	for i, text := range e.textFields() {
		if *text == "" {
			continue
		}
		maxLen := database.MaxName
		switch text {
		case &e.Reason, &e.Destination:
			maxLen = maxReason
		case &e.Subject, &e.BySubject:
			maxLen = lang.MaxSubjectBytes
		case &e.Cwd, &e.Home, &e.Project:
			maxLen = match.MaxFolderBytes
		}
		*text = database.Clean(*text, maxLen)
		if rule, usual := strings.CutPrefix(*text, usualReason); usual && text == &e.Reason && rule == e.Rule {
			b = appendField(b, tagUsualReason, "")
		} else {
			b = appendField(b, byte(i+1), *text)
		}
	}
	if e.Length != 0 {
		b = appendField(b, tagLength, strconv.Itoa(e.Length))
	}
	if e.Gap {
		b = appendField(b, tagGap, "")
	}
	if e.Repeat {
		b = appendField(b, tagRepeat, "")
	}
	if e.MayRunElsewhere {
		b = appendField(b, tagMayRunElsewhere, "")
	}
	if e.FoldersReported {
		b = appendField(b, tagFoldersReported, "")
	}
	if !e.CostCents.IsZero() {
		b = appendField(b, tagCost, e.CostCents.String())
	}
	if len(e.Signals) > 0 {
		b = appendField(b, tagSignals, database.Encode(e.Signals))
	}
	if len(e.Changed) > 0 {
		b = appendField(b, tagChanged, database.Encode(e.Changed))
	}
	if e.Claims != nil {
		b = appendField(b, tagClaims, e.Claims.String())
	}
	if len(e.Approvers) > 0 {
		b = appendField(b, tagApprovers, database.Encode(e.Approvers))
	}
	if len(e.Untrusted) > 0 {
		b = appendField(b, tagUntrusted, database.Encode(e.Untrusted))
	}
	if e.Trust != nil {
		b = appendField(b, tagTrust, database.Encode(e.Trust))
	}
	encoded := Encoded{time: e.Time}
	if e.Args != nil {
		if args := e.Args.String(); len(args) > maxInlineArgs {
			e.Args, encoded.longArgs = nil, args
		} else {
			b = appendField(b, tagArgs, args)
		}
	}
	if len(b) <= maxRecord && encoded.longArgs == "" {
		encoded.body = string(b)
		return encoded
	}
	e.ID, e.Time = "", time.Unix(0, storedTime(e.Time)).UTC()
	encoded.body = database.Encode(e)
	return encoded
}

func appendField(b []byte, tag byte, value string) []byte {
	form, digits := formHex, value
	switch v := value; {
	case len(v) == 36 && v[8] == '-' && v[13] == '-' && v[18] == '-' && v[23] == '-':
		form, digits = formUUID, v[:8]+v[9:13]+v[14:18]+v[19:23]+v[24:]
	case strings.HasPrefix(v, digestPrefix):
		form, digits = formDigest, v[len(digestPrefix):]
	}
	if len(digits) < 16 || len(digits)%2 != 0 || strings.Trim(digits, "0123456789abcdef") != "" {
		return append(binary.AppendUvarint(append(b, tag), uint64(4*len(value)+formText)), value...)
	}
	b = binary.AppendUvarint(append(b, tag), uint64(4*(len(digits)/2)+form))
	b, _ = hex.AppendDecode(b, []byte(digits)) // they were checked above
	return b
}

// cutField returns the first field of a record, and the bytes of its value. Both are empty if the record is damaged.
func cutField(record string) (field, stored string) {
	if len(record) < 2 {
		return "", ""
	}
	start, n := 2, int(record[1])
	if n >= 0x80 && len(record) > 2 { // two bytes hold any length up to maxRecord
		start, n = 3, n&0x7f|int(record[2])<<7
	}
	if end := start + n/4; end <= len(record) {
		return record[:end], record[start:end]
	}
	return "", ""
}

// fieldValue is the reverse of [appendField], for the results of [cutField].
func fieldValue(field, stored string) string {
	form := field[1] % 4
	if form == formText {
		return stored
	}
	var buffer [128]byte
	b := buffer[:0]
	if form == formDigest {
		b = append(b, digestPrefix...)
	}
	b = hex.AppendEncode(b, []byte(stored))
	if form == formUUID && len(b) == 32 {
		for _, at := range [...]int{8, 13, 18, 23} {
			b = slices.Insert(b, at, '-')
		}
	}
	return string(b)
}

func isJSON(body string) bool { return strings.HasPrefix(body, "{") }

// decodeBody fills in e from a body.
func (e *Event) decodeBody(body string) (err error) {
	if isJSON(body) {
		return json.Unmarshal([]byte(body), e)
	}
	texts := e.textFields()
	for body != "" && err == nil {
		field, stored := cutField(body)
		if field == "" {
			return errDamaged
		}
		body = body[len(field):]
		switch tag, value := int(field[0]), fieldValue(field, stored); {
		case 1 <= tag && tag <= len(texts):
			*texts[tag-1] = value
		case tag == tagUsualReason:
			e.Reason = usualReason + e.Rule
		case tag == tagLength:
			e.Length, err = strconv.Atoi(value)
		case tag == tagGap:
			e.Gap = true
		case tag == tagRepeat:
			e.Repeat = true
		case tag == tagMayRunElsewhere:
			e.MayRunElsewhere = true
		case tag == tagFoldersReported:
			e.FoldersReported = true
		case tag == tagCost:
			e.CostCents, err = lang.ParseAmount(value)
		case tag == tagSignals:
			err = json.Unmarshal([]byte(value), &e.Signals)
		case tag == tagChanged:
			err = json.Unmarshal([]byte(value), &e.Changed)
		case tag == tagClaims:
			e.Claims, err = parseArgs(value)
		case tag == tagApprovers:
			err = json.Unmarshal([]byte(value), &e.Approvers)
		case tag == tagUntrusted:
			err = json.Unmarshal([]byte(value), &e.Untrusted)
		case tag == tagTrust:
			err = json.Unmarshal([]byte(value), &e.Trust)
		case tag == tagArgs:
			e.Args, err = parseArgs(value)
		default:
			err = errDamaged
		}
	}
	return err
}

// parseArgs parses recorded arguments, which were within the limits of the gateway that recorded them.
func parseArgs(text string) (*jsonval.Value, error) {
	return jsonval.Parse([]byte(text), jsonval.Limits{Depth: 10_000, Nodes: 1<<31 - 1})
}
