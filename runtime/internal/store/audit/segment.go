package audit

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

// A segment packs consecutive events of one block, and stores each field that they share only once. Its data is the
// id of its first event, as a varint, and then for each event:
//
//   - its time in microseconds and its skew, as varints, each less that of the event before;
//   - the fields of its record, each written out or, if the segment has it already, as refFlag plus its place among
//     the first maxRefs fields that were written out;
//   - a zero;
//   - the first checkSize bytes of its hash. They only show which event was edited: the whole hash of the segment's
//     last event, which is stored beside the data, is what protects them all.
type segment struct {
	data           []byte
	fields         []string // those that can be referred to
	keys           []byte   // for each of those, its [keyOf]
	last, at, skew int64    // of the last event
}

const (
	// With its id and hash, a segment is small enough that PostgreSQL keeps it in its row and fits four in a page,
	// and that SQLite fits two.
	maxSegment = 1930
	refFlag    = 0x80
	maxRefs    = 0x80
	checkSize  = 4
	maxFields  = 43 // of one event
)

func newSegment(data []byte) *segment {
	return &segment{data: data, fields: make([]string, 0, maxRefs/2), keys: make([]byte, 0, maxRefs)}
}

// add appends an event. If that does not fit, add returns false, and the segment takes no further event.
func (s *segment) add(r row) bool {
	b := s.data
	if len(b) == 0 {
		b = binary.AppendVarint(make([]byte, 0, 2048), r.id)
	} else if r.id != s.last+1 || r.id%blockSize == 0 {
		return false
	}
	b = binary.AppendVarint(binary.AppendVarint(b, (r.at-s.at)/1000), r.skew-s.skew)
	for record := r.body; record != ""; {
		field, _ := cutField(record)
		record = record[len(field):]
		if i := s.find(field); i >= 0 {
			b = append(b, refFlag|byte(i))
		} else {
			b = append(b, field...)
			s.remember(field)
		}
	}
	b = append(append(b, 0), r.hash[:checkSize]...)
	if len(b) > maxSegment && len(s.data) > 0 {
		return false
	}
	s.data, s.last, s.at, s.skew = b, r.id, r.at, r.skew
	return true
}

func (s *segment) remember(field string) {
	if len(s.fields) < maxRefs {
		s.fields, s.keys = append(s.fields, field), append(s.keys, keyOf(field))
	}
}

// keyOf returns a byte that few fields share, so that find has few to compare.
func keyOf(field string) byte { return field[0]*31 + field[len(field)-1] }

// find returns the place of a field among those that can be referred to, or -1.
func (s *segment) find(field string) int {
	for i := 0; ; i++ {
		skipped := bytes.IndexByte(s.keys[i:], keyOf(field))
		if skipped < 0 {
			return -1
		}
		i += skipped
		if s.fields[i] == field {
			return i
		}
	}
}

// parseSegment reads a segment whose last event should have the given id. It passes each event to visit, unless that
// is nil, as a row without a body and the fields of the body. It reports false if the segment is damaged.
func parseSegment(data []byte, last int64, visit func(r row, fields []string)) (_ *segment, ok bool) {
	s := newSegment(data)
	text, pos := string(data), 0
	varint := func() int64 {
		n, size := binary.Varint(data[pos:])
		pos += size
		if size <= 0 {
			pos = len(data) // the missing end of the event shows the damage
		}
		return n
	}
	first := varint()
	if first > last || first < last/blockSize*blockSize {
		return nil, false
	}
	fields := make([]string, 0, maxFields)
	for s.last = first - 1; pos < len(data); pos += 1 + checkSize {
		s.last++
		s.at += varint() * 1000
		s.skew += varint()
		for fields = fields[:0]; pos < len(data) && data[pos] != 0; {
			field, size := "", 1
			if data[pos]&refFlag == 0 {
				field, _ = cutField(text[pos:])
				if field == "" {
					return nil, false
				}
				size = len(field)
				s.remember(field)
			} else if i := int(data[pos] &^ refFlag); i < len(s.fields) {
				field = s.fields[i]
			}
			if field == "" || len(fields) == cap(fields) {
				return nil, false
			}
			fields, pos = append(fields, field), pos+size
		}
		if pos+1+checkSize > len(data) {
			return nil, false
		}
		if visit != nil {
			visit(row{id: s.last, at: s.at, skew: s.skew, hash: data[pos+1 : pos+1+checkSize]}, fields)
		}
	}
	return s, s.last == last
}

// appendUnpacked appends the events of a stored segment for which want is true. A damaged segment counts as one
// damaged event, with the segment's id.
func appendUnpacked(rows []row, id int64, hash, data []byte, want func(id int64) bool) []row {
	start, count := len(rows), 0
	_, ok := parseSegment(data, id, func(r row, fields []string) {
		count++
		if want(r.id) {
			r.body = strings.Join(fields, "")
			rows = append(rows, r)
		}
	})
	if !ok {
		return append(rows[:start], row{id: id, hash: hash, damaged: true})
	}
	for i := start; i < len(rows); i++ {
		rows[i].size = int64(len(data)+rowOverhead) / int64(count)
		if rows[i].id == id && len(hash) > checkSize && slices.Equal(hash[:checkSize], rows[i].hash) {
			rows[i].hash = hash
		} else if rows[i].id == id {
			rows[i].hash, rows[i].damaged = hash, true
		}
	}
	return rows
}
