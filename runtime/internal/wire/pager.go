package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The limits of one list.
const (
	maxPages = 1000
	MaxItems = 100_000
)

var ErrCursorLoop = errors.New("its list never ends: it gave the same cursor twice")

// A Pager follows a list from page to page, and fails if the list loops or exceeds the limits.
type Pager struct {
	Revision         Revision
	BytesLeft        int // the bytes that the remaining pages may have
	items            int
	seen             [][sha256.Size]byte // the hashes of the cursors so far
	firstPage        [sha256.Size]byte   // the hash of its items and cursor
	afterEmptyCursor bool
}

// IsCursor reports whether a value names a page. An empty string does so only from 2026-07-28 on.
func (r Revision) IsCursor(v *jsonval.Value) bool {
	return v.Text() != "" || v.Kind() == jsonval.String && r.Stateless()
}

// ReadPage reads one page. It returns the page's items and the next cursor, which is nil at the end.
func (p *Pager) ReadPage(method string, result *jsonval.Value) (items []*jsonval.Value, cursor *jsonval.Value, err error) {
	key := ListKey(method)
	list := result.Get(key)
	// Go servers write an empty list as null.
	if list.Kind() != jsonval.Array && list.Kind() != jsonval.Null || HasCaseCollision(result, key) {
		return nil, nil, fmt.Errorf("its answer to %s has no list of %s, or has two", method, key)
	}
	p.BytesLeft, p.items = p.BytesLeft-result.Size(), p.items+list.Len()
	if p.BytesLeft < 0 || p.items > MaxItems || len(p.seen) >= maxPages {
		const format = "its list of %s is over the limit of size, of %d pages or of %d items"
		return nil, nil, fmt.Errorf(format, key, maxPages, MaxItems)
	}
	cursor = result.Get("nextCursor")
	// Some servers write an empty cursor on their last page in any revision. Given that cursor, they start over.
	pageHash := func() [sha256.Size]byte { return sha256.Sum256([]byte(list.String() + cursor.String())) }
	if p.afterEmptyCursor && pageHash() == p.firstPage {
		return nil, nil, nil
	}
	if !p.Revision.IsCursor(cursor) {
		return list.Elems(), nil, nil
	}
	if len(p.seen) == 0 {
		p.firstPage = pageHash()
	}
	p.afterEmptyCursor = cursor.Text() == ""
	sum := sha256.Sum256([]byte(cursor.Text()))
	if slices.Contains(p.seen, sum) {
		return nil, nil, ErrCursorLoop
	}
	p.seen = append(p.seen, sum)
	return list.Elems(), cursor, nil
}
