package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The bounds of one list.
const (
	maxPages = 1000
	MaxItems = 100_000
)

// ErrCursorLoop is the error for a list that would never end.
var ErrCursorLoop = errors.New("its list never ends: it gave the same cursor twice")

// A Pager follows a list from page to page, and stops one that does not end.
type Pager struct {
	Room  int // the bytes that all pages may have
	items int
	seen  map[[sha256.Size]byte]bool
}

// Turn takes in a page. It returns the page's items and the next cursor, which is absent at the end.
func (p *Pager) Turn(method string, result *jsonval.Value) (items []*jsonval.Value, cursor *jsonval.Value, err error) {
	key := ListKey(method)
	list := result.Get(key)
	// Go servers write an empty list as null.
	if list.Kind() != jsonval.Array && list.Kind() != jsonval.Null || CaseClash(result, key) {
		return nil, nil, fmt.Errorf("its answer to %s has no list of %s, or has two", method, key)
	}
	p.Room, p.items = p.Room-len(result.String()), p.items+list.Len()
	if p.Room < 0 || p.items > MaxItems || len(p.seen) >= maxPages {
		return nil, nil, fmt.Errorf("its list of %s is over the limit of size, of %d pages or of %d items", key, maxPages, MaxItems)
	}
	if cursor = result.Get("nextCursor"); cursor.Text() == "" {
		return list.Elems(), nil, nil
	}
	if !p.visit(cursor) {
		return nil, nil, ErrCursorLoop
	}
	return list.Elems(), cursor, nil
}

// visit notes a cursor, and reports whether it is new.
func (p *Pager) visit(cursor *jsonval.Value) bool {
	sum := sha256.Sum256([]byte(cursor.Text()))
	if p.seen[sum] {
		return false
	}
	if p.seen == nil {
		p.seen = map[[sha256.Size]byte]bool{}
	}
	p.seen[sum] = true
	return true
}
