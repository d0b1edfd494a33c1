package repair

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema/internal/ecma"
)

// readValue reads a keyword that has no subschemas. It reports false if it left the keyword out.
func (r *repairer) readValue(n *node, form form, key string, v *jsonval.Value) bool {
	var read *jsonval.Value
	switch form {
	case textNote, flagNote, listNote:
		if kind := v.Kind(); form == textNote && kind != jsonval.String || form == flagNote && kind != jsonval.Bool ||
			form == listNote && kind != jsonval.Array {
			r.understand(n, key, "%s is ignored, as the keyword has another type and demands nothing", show(v))
			return true
		}
		read = v
	case number:
		if strings.HasPrefix(key, "exclusive") && toFlag(v) != nil {
			return true // see readExclusiveFlags
		}
		r.mustRewrite = r.mustRewrite || n.draft < draft6 && strings.HasPrefix(key, "exclusive")
		if key == "multipleOf" && !isPositive(toNumber(v)) {
			read = r.readAs(n, key, v, nil, "a number above 0")
		} else {
			read = r.readAs(n, key, v, toNumber(v), "a number")
		}
	case count:
		read = r.readCount(n, key, v)
	case flag:
		read = r.readAs(n, key, v, toFlag(v), "true or false")
	case reference, regex:
		if v.Kind() != jsonval.String {
			r.leaveOut(n, key, "%s is not a string", show(v))
		} else if form == reference || r.checkPattern(n, key, v.Text()) {
			read = v
		}
		if form == reference { // the validator checks even one that nothing reaches
			_, _, ok := join(n.url, v.Text())
			r.mustRewrite = r.mustRewrite || !ok
		}
	case typeNames:
		return r.readType(n, v)
	case requiredNames:
		if toFlag(v) != nil {
			r.noteRequiredFlag(n, v)
			return true
		}
		read = r.readNames(n, key, v)
	case enumValues:
		read = r.readEnum(n, v)
	case constValue:
		read = r.readConst(n, v)
	}
	n.set(key, read)
	return read != nil
}

// readAs notes how a value was read, if not as it is written. It returns that reading, which is nil if there is none.
func (r *repairer) readAs(n *node, key string, written, read *jsonval.Value, want string) *jsonval.Value {
	if read == nil {
		r.leaveOut(n, key, "%s is not %s", show(written), want)
	} else if read != written {
		r.understand(n, key, "%s is read as %s", show(written), show(read))
	}
	return read
}

func toNumber(v *jsonval.Value) *jsonval.Value {
	if v.Kind() == jsonval.String {
		v, _ = jsonval.ParseString(v.Text(), jsonval.Limits{})
	}
	if v.Kind() != jsonval.Number {
		return nil
	}
	return v
}

func isPositive(v *jsonval.Value) bool {
	d, ok := v.Decimal()
	return ok && d.Sign() > 0
}

func toFlag(v *jsonval.Value) *jsonval.Value {
	switch text := v.Text(); {
	case v.Kind() == jsonval.Bool:
		return v
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return jsonval.NewBool(strings.EqualFold(text, "true"))
	}
	return nil
}

// toList also reads an object with numbers for keys, which is how PHP writes a list with gaps.
func toList(v *jsonval.Value) *jsonval.Value {
	if v.Kind() == jsonval.Array {
		return v
	}
	var elems []*jsonval.Value
	for _, m := range v.Members() {
		if _, err := strconv.Atoi(m.Key); err != nil {
			return nil
		}
		elems = append(elems, m.Value)
	}
	if v.Kind() != jsonval.Object {
		return nil
	}
	return jsonval.NewArray(elems...)
}

func (r *repairer) readCount(n *node, key string, v *jsonval.Value) *jsonval.Value {
	read := toNumber(v)
	size, err := strconv.ParseFloat(read.Literal(), 64)
	switch {
	case err == nil && size >= math.MaxInt64: // the validator would overflow
		r.mustRewrite = true
		return jsonval.NewInt(math.MaxInt32)
	case err != nil || size < 0 || read.Literal() != strconv.Itoa(int(size)) && !read.Equal(jsonval.NewInt(int64(size))):
		read = nil
	}
	return r.readAs(n, key, v, read, "a whole number of 0 or more")
}

// withoutRepeats returns the list itself if no element is in it twice.
func withoutRepeats(list *jsonval.Value) *jsonval.Value {
	seen := make(map[string]bool, list.Len())
	return list.Filter(func(v *jsonval.Value) bool {
		text := string(v.Canonical())
		if d, ok := v.Decimal(); ok && v.Kind() == jsonval.Number {
			text = d.String()
		}
		isNew := !seen[text]
		seen[text] = true
		return isNew
	})
}

// readNames reads the list of a `required`, or of a dependency.
func (r *repairer) readNames(n *node, key string, v *jsonval.Value) *jsonval.Value {
	list := toList(v)
	if v.Text() != "" && !strings.ContainsAny(v.Text(), ",[ ") {
		list = jsonval.NewArray(v)
	}
	if r.readAs(n, key, v, list, "a list of names") == nil {
		return nil
	}
	names := list.Filter(func(name *jsonval.Value) bool { return name.Kind() == jsonval.String })
	if names != list {
		r.leaveOut(n, key, "an entry is not a name")
	}
	distinct := withoutRepeats(names)
	if distinct != names {
		r.understand(n, key, "a name that is listed twice is read once")
	}
	r.mustRewrite = r.mustRewrite || n.draft < draft6 && names.Len() == 0
	return distinct
}

func (r *repairer) noteRequiredFlag(n *node, v *jsonval.Value) {
	switch {
	case !toFlag(v).True():
		r.understand(n, "required", "%s is read as if the keyword were absent", show(v))
	case len(n.path) == 2 && n.path[0] == "properties":
		r.understand(n, "required", "%s is read as an entry in the object's list of required properties", show(v))
	default:
		r.understand(n, "required", "%s is ignored, as this is no property", show(v))
	}
}

// readRequiredFlags requires the properties that say `required: true`, as in draft 3.
func (r *repairer) readRequiredFlags(n *node) {
	var flagged []*jsonval.Value
	for _, m := range n.source.Get("properties").Members() {
		if toFlag(m.Value.Get("required")).True() {
			flagged = append(flagged, jsonval.NewString(m.Key))
		}
	}
	if flagged != nil {
		n.set("required", withoutRepeats(jsonval.NewArray(append(n.value("required").Elems(), flagged...)...)))
	}
}

// readExclusiveFlags reads the flags by which draft 4 makes a bound exclusive.
func (r *repairer) readExclusiveFlags(n *node) {
	for _, keys := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		key, boundKey := keys[0], keys[1]
		written, bound := n.source.Get(key), n.value(boundKey)
		if toFlag(written) == nil {
			continue
		}
		switch {
		case n.draft < draft6 && bound != nil && written.Kind() == jsonval.Bool:
		case bound == nil:
			r.understand(n, key, "%s is ignored, as there is no %s", show(written), boundKey)
		default:
			r.understand(n, key, "%s is read as in draft 4, where it says whether %s is exclusive", show(written), boundKey)
		}
		if toFlag(written).True() {
			n.set(key, bound)
			n.set(boundKey, nil)
		}
	}
}

func (r *repairer) readEnum(n *node, v *jsonval.Value) *jsonval.Value {
	list := toList(v)
	switch {
	case list == nil:
	case v.Len() > 0 && n.draft < draft2019: // these drafts forbid repeats
		r.mustRewrite = r.mustRewrite || withoutRepeats(list) != list
	case v.Len() == 0 && list == v && n.draft >= draft2019:
		n.note("enum", Refuses, "the list is empty, so no value fits")
	case v.Len() == 0:
		list = nil
	}
	return r.readAs(n, "enum", v, list, "a list of one or more values")
}

func (r *repairer) readConst(n *node, v *jsonval.Value) *jsonval.Value {
	isUnset := func(m jsonval.Member) bool {
		return m.Value.Kind() == jsonval.Null && keywords()[m.Key].form != 0 && m.Key != "const" && m.Key != "id" &&
			keywords()[m.Key].since <= n.draft
	}
	if v.Kind() == jsonval.Null && n.source.HasMember(isUnset) {
		r.leaveOut(n, "const", "null may mean that it is not set, as it does for other keywords here")
		return nil
	}
	return v
}

// readNullable reads OpenAPI's `nullable`. JSON Schema ignores it, but the servers that write it do take null.
func (r *repairer) readNullable(n *node) {
	if !n.source.Get("nullable").True() || n.parent == nil {
		return
	}
	r.mustRewrite = true
	n.set("nullable", nil)
	if slices.ContainsFunc(n.fields, func(f *field) bool { return appliesInPlace(f.key) || f.key == "const" }) {
		n.nullable = true
		return
	}
	if types := n.value("type"); types != nil {
		n.set("type", withoutRepeats(jsonval.NewArray(append(elemsOrSelf(types), jsonval.NewString("null"))...)))
	}
	if enum := n.value("enum"); enum != nil {
		n.set("enum", withoutRepeats(jsonval.NewArray(append(enum.Elems(), jsonval.NewNull())...)))
	}
}

func elemsOrSelf(v *jsonval.Value) []*jsonval.Value {
	if v.Kind() == jsonval.Array {
		return v.Elems()
	}
	return []*jsonval.Value{v}
}

// maxPatternCost bounds the work on one schema's patterns. Further ones are kept unread, and if the validator cannot
// compile one, it refuses the values that meet it.
const maxPatternCost = 16 << 20

// checkPattern reports whether a pattern is kept.
func (r *repairer) checkPattern(n *node, key, pattern string) bool {
	err, isKnown := r.patterns[pattern]
	if !isKnown && r.patternCost < maxPatternCost {
		var cost int
		cost, err = ecma.Check(pattern)
		r.patterns[pattern], r.patternCost = err, r.patternCost+cost
	}
	switch {
	case errors.Is(err, ecma.ErrTooLarge):
		n.note(key, Refuses, "the pattern %.60q is too large to check, so every value that meets it is refused", pattern)
	case err != nil:
		r.leaveOut(n, key, "the pattern %.60q cannot be used (%v)", pattern, err)
		return false
	}
	return true
}
