package toolschema

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// maxDigits bounds a number's digits and its exponent, because the jsonschema library expands the exponent into digits.
const maxDigits = 400

var errHugeNumber = fmt.Errorf("a number with more than %d digits, or an exponent beyond that", maxDigits)

// maxObjects bounds memory, because the library takes each object as a map of some 400 bytes.
const maxObjects = 200_000

var errTooManyObjects = fmt.Errorf("more than %d objects", maxObjects)

// converter converts a value to the form that the jsonschema library takes, and counts its size.
type converter struct{ nodes, objects, bytes int }

func (c *converter) convert(v *jsonval.Value) (_ any, err error) {
	c.nodes, c.bytes = c.nodes+1, c.bytes+len(v.Literal())
	switch v.Kind() {
	case jsonval.String:
		return v.Text(), nil
	case jsonval.Bool:
		return v.True(), nil
	case jsonval.Number:
		return convertNumber(v)
	case jsonval.Array:
		elems := make([]any, v.Len())
		for i, m := range v.Children() {
			elems[i], err = c.convert(m.Value)
			if err != nil {
				return nil, err
			}
		}
		return elems, nil
	case jsonval.Object:
		c.objects++
		if c.objects > maxObjects {
			return nil, errTooManyObjects
		}
		members := make(map[string]any, v.Len())
		for _, m := range v.Children() {
			c.bytes += len(m.Key)
			members[m.Key], err = c.convert(m.Value)
			if err != nil {
				return nil, err
			}
		}
		return members, nil
	}
	return nil, nil
}

// convertNumber returns a number in canonical form, so that equal numbers such as 1.0 and 1 have the same text.
func convertNumber(v *jsonval.Value) (json.Number, error) {
	d, ok := v.Decimal()
	text := d.String()
	digits, exponent, _ := strings.Cut(text, "e")
	if !ok || len(digits) > maxDigits {
		return "", errHugeNumber
	}
	if exponent != "" {
		if n, err := strconv.Atoi(exponent); err != nil || max(n, -n) > maxDigits {
			return "", errHugeNumber
		}
	}
	return json.Number(text), nil
}

// uniqueItems replaces the library's check of that keyword, which takes quadratic time if the items' hashes collide.
type uniqueItems struct{}

func (uniqueItems) Validate(ctx *jsonschema.ValidatorContext, v any) {
	items, _ := v.([]any)
	seen := make(map[string]int, len(items))
	for i, item := range items {
		text, _ := json.Marshal(item) // with sorted keys; a converted value always encodes
		if first, ok := seen[string(text)]; ok {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		seen[string(text)] = i
	}
}
