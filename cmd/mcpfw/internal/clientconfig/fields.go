package clientconfig

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// fields reads an object, and remembers which keys were asked for, so that no other is dropped in silence. A value of
// the wrong type is the file's error: a switch that is misread would be on.
type fields struct {
	value  *jsonval.Value
	file   *file
	place  string // for errors
	asked  []string
	nested map[string]*fields
}

func (o *fields) failf(format string, args ...any) {
	if o.file.err == nil {
		o.file.err = fmt.Errorf("%s: %s", o.place, fmt.Sprintf(format, args...))
	}
}

// take returns a key's value, whatever its type. Null counts as absent.
func (o *fields) take(key string) *jsonval.Value {
	o.asked = append(o.asked, key)
	return o.value.Get(key).NonNull()
}

func (o *fields) typed(key string, want jsonval.Kind) *jsonval.Value {
	v := o.take(key)
	if v != nil && v.Kind() != want {
		o.failf("%q must be of type %s, not %s", key, want, v.Kind())
		return nil
	}
	return v
}

func (o *fields) text(key string) string { return o.typed(key, jsonval.String).Text() }

func (o *fields) isTrue(key string) bool { return o.typed(key, jsonval.Bool).True() }

func (o *fields) isFalse(key string) bool { return o.typed(key, jsonval.Bool).Literal() == "false" }

// scalars returns a list or an object that has no other inside it.
func (o *fields) scalars(key string, want jsonval.Kind) *jsonval.Value {
	v := o.typed(key, want)
	if v.HasChild(func(m jsonval.Member) bool {
		return m.Value.Kind() == jsonval.Array || m.Value.Kind() == jsonval.Object
	}) {
		o.failf("%q holds something that is not text", key)
	}
	if v.Len() > maxItems {
		o.failf("%q has %d items, and the limit is %d", key, v.Len(), maxItems)
		return nil
	}
	return v
}

// list returns nil only if the key is absent, since an empty list of what is allowed allows nothing.
func (o *fields) list(key string) []string {
	v := o.scalars(key, jsonval.Array)
	if v == nil {
		return nil
	}
	texts := []string{}
	for _, elem := range v.Elems() {
		texts = append(texts, elem.Literal())
	}
	return texts
}

// words reads a list, or one text with spaces between its items.
func (o *fields) words(key string) []string {
	if o.value.Get(key).Kind() == jsonval.String {
		return strings.Fields(o.text(key))
	}
	return o.list(key)
}

// A pair is a variable or a header.
type pair struct{ name, value string }

func (o *fields) pairs(key string) (pairs []pair) {
	for _, m := range o.scalars(key, jsonval.Object).Members() {
		if m.Value.Kind() != jsonval.Null {
			pairs = append(pairs, pair{m.Key, m.Value.Literal()})
		}
	}
	return pairs
}

// duration reads a number of units, up to a day.
func (o *fields) duration(key string, unit time.Duration) time.Duration {
	n, _ := strconv.ParseFloat(o.take(key).Literal(), 64) // what is no number sets no time-out
	return time.Duration(math.Min(n*float64(unit), float64(24*time.Hour))).Round(time.Second)
}

func (o *fields) object(key string) *fields {
	inner := &fields{value: o.typed(key, jsonval.Object), file: o.file, place: o.place + ": " + key}
	if o.nested == nil {
		o.nested = map[string]*fields{}
	}
	o.nested[key] = inner
	return inner
}

// unread returns the keys that nothing has asked for, and that hold something.
func (o *fields) unread() (keys []string) {
	for _, m := range o.value.Members() {
		switch i := slices.IndexFunc(o.asked, func(key string) bool { return strings.EqualFold(key, m.Key) }); {
		case o.nested[m.Key] != nil:
			for _, key := range o.nested[m.Key].unread() {
				keys = append(keys, m.Key+"."+key)
			}
		case slices.Contains(o.asked, m.Key) || m.Value.Kind() == jsonval.Null || m.Value.String() == "{}":
		case i >= 0:
			o.failf("%q is spelled %q", m.Key, o.asked[i])
		default:
			keys = append(keys, m.Key)
		}
	}
	return keys
}
