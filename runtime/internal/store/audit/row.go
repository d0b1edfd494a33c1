package audit

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// rowOverhead is about what a database needs for a segment or a single event besides its data: the hash, the row's
// header and key, and its share of a page's unused space.
const rowOverhead = 150

// A row is a stored event, from a segment or from the table `single_events`.
type row struct {
	id, at int64
	// skew is the number of seconds by which [database.Clock.Aging] was ahead of `at`. The hash does not cover it.
	skew int64
	body string
	hash []byte // whole for a single event and for the last of a segment; else its first checkSize bytes

	size        int64 // the bytes that it takes in the database
	hasLongArgs bool
	damaged     bool
}

// agesFrom returns the event's time on the scale of [database.Clock.Aging].
func (r row) agesFrom() int64 { return r.at + r.skew*int64(time.Second) }

// computeHash returns the hash of the event's id, time, body and long arguments, and of the previous event's hash.
func (r row) computeHash(previous []byte, longArgs string) []byte {
	data := make([]byte, sha256.Size, 1024)
	copy(data, previous)
	data = binary.BigEndian.AppendUint64(data, uint64(r.id))
	data = binary.BigEndian.AppendUint64(data, uint64(r.at))
	data = binary.BigEndian.AppendUint64(data, uint64(len(r.body)))
	sum := sha256.Sum256(append(append(data, r.body...), longArgs...))
	return sum[:]
}

// decode returns the row's event without its id and long arguments, or an empty event and an error.
func (r row) decode() (*Event, error) {
	e := &Event{Time: time.Unix(0, r.at).UTC()}
	if r.damaged || e.decodeBody(r.body) != nil {
		return new(Event), fmt.Errorf("event %s cannot be read; run `mcpfw events verify`", formatID(r.id))
	}
	return e, nil
}

func endOfBlock(id int64) int64 { return id | (blockSize - 1) }

// readRange returns a range of one chain's events, in order.
func readRange(c *database.Conn, first, last int64) []row {
	return readWanted(c, first, last, func(int64) bool { return true })
}

// readWanted is [readRange] for only those events whose id passes a test.
func readWanted(c *database.Conn, first, last int64, test func(id int64) bool) (rows []row) {
	if first > last {
		return nil
	}
	want := func(id int64) bool { return first <= id && id <= last && test(id) }
	// One statement reads both tables, so that it sees a tail exactly once even if that is just becoming a segment.
	segments := c.Query(`SELECT id, hash, data FROM segments WHERE id BETWEEN $1 AND $2
		UNION ALL SELECT (chain << 40) + seq, head, tail FROM chains
		WHERE chain = $3 AND tail IS NOT NULL AND (chain << 40) + seq BETWEEN $1 AND $2`,
		first, endOfBlock(last), chainOf(first))
	var r row
	var data []byte
	for range segments.Each(&r.id, &r.hash, &data) {
		rows = appendUnpacked(rows, r.id, r.hash, data, want)
	}
	singles := c.Query(`SELECT id, at, skew, body, hash, long_args IS NOT NULL, coalesce(octet_length(long_args), 0)
		FROM single_events WHERE id BETWEEN $1 AND $2`, first, last)
	for range singles.Each(&r.id, &r.at, &r.skew, &r.body, &r.hash, &r.hasLongArgs, &r.size) {
		if want(r.id) {
			r.size, r.damaged = r.size+int64(len(r.body)+rowOverhead), !isJSON(r.body)
			rows = append(rows, r)
		}
	}
	byID := func(a, b row) int { return cmp.Compare(a.id, b.id) }
	if !slices.IsSortedFunc(rows, byID) {
		slices.SortStableFunc(rows, byID)
	}
	return slices.DeleteFunc(rows, func(r row) bool { return r.id > last })
}

// readLongArgs returns an event's long arguments, or "" if it has been pruned.
func (r row) readLongArgs(c *database.Conn) (args string) {
	c.Query(`SELECT long_args FROM single_events WHERE id = $1`, r.id).One(&args)
	return args
}
