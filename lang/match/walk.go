package match

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// keyMatch says how closely a value's key matches the argument path, and so how certain it is that a server reads the
// value.
type keyMatch uint8

const (
	// exactKey marks a value under exactly the key in the path, which the tool's schema also declares.
	exactKey keyMatch = iota
	// variantKey marks a value that a server might read instead of the value under the exact key: `Path` beside `path`, a
	// list where an object was expected, or the JSON in a string. It also marks a key whose schema cannot be read.
	variantKey
	// otherCaseKey is the key in another letter case, with no exact key beside it.
	otherCaseKey
	// undeclaredKey is a key that the pinned schema does not declare.
	undeclaredKey
	numKeyMatches
)

// site is a value with its location in the call.
type site struct {
	value  *jsonval.Value
	key    string         // the value's key or, for an element, its array's key
	parent *jsonval.Value // the object that has the key
	// parentKey is the key of that object.
	parentKey string
	// parentShape is what the tool's schema declares about the parent object, and shape is what it declares about the
	// value.
	parentShape, shape *toolschema.Shape
	keyMatch           keyMatch
	inList             bool
	layers             uint8 // how many strings of JSON contain the value
	// skipObjects makes the walk ignore objects that were parsed from a string of JSON, unless the schema declares a list
	// or an object there too. The string is already tested as text. Testing the object too would give Unreadable, which
	// matches every restriction.
	skipObjects bool
}

// downgraded returns a copy of the site with a less certain [keyMatch]. Only exactKey is replaced: a site that is
// already uncertain stays as it is.
func (at site) downgraded(certainty keyMatch) site {
	if at.keyMatch == exactKey {
		at.keyMatch = certainty
	}
	return at
}

func (at site) element(v *jsonval.Value) site {
	at.value, at.shape, at.inList = v, at.shape.Items(), true
	return at
}

// member returns the site of one of the object's members.
func (at site) member(m jsonval.Member) site {
	shape, declared := at.shape.Property(m.Key)
	next := site{
		value:       m.Value,
		key:         keySuffix(m.Key),
		parent:      at.value,
		parentKey:   at.key,
		parentShape: at.shape,
		shape:       shape,
		keyMatch:    at.keyMatch,
		layers:      at.layers,
	}
	switch {
	case declared:
		return next
	case at.shape.IsUnknown(): // the part of the schema that was left out may declare the key
		return next.downgraded(variantKey)
	}
	return next.downgraded(undeclaredKey)
}

// maxVisits limits the values that one condition visits. Within the gateway's limits on JSON, only a path with several
// .. steps can reach it.
const maxVisits = 16 * jsonval.DefaultNodes

// walker follows argument paths, and tests or collects the values at their ends.
type walker struct {
	parsed *ParsedCall
	test   valueTest
	// The lists flag is set if the test reads a list of words as one value, and not element by element.
	lists          bool
	skipUnreadable bool
	neutral        outcomeSet // see [doubts.sift]
	selected       selection
	found          *[]*jsonval.Value
	visits         int
	// overLimit is set once a string of JSON could not be searched.
	overLimit bool
}

func (w *walker) exhausted() bool { return w.visits > maxVisits }

func (w *walker) walkArgs(steps []Step) {
	w.walk(site{value: w.parsed.Args, shape: w.parsed.Shape}, steps)
}

func (w *walker) walkInputs(steps []Step) {
	deep := len(steps) > 0 && (steps[0].Kind == StepDeepKey || steps[0].Kind == StepDeepAll)
	for _, entry := range w.parsed.Inputs.Children() {
		w.walk(site{value: entry.Value}, steps)
		for _, m := range entry.Value.Members() {
			if !deep && strings.EqualFold(m.Key, "content") {
				w.walk(site{value: m.Value}, steps)
			}
		}
	}
}

func (w *walker) walk(at site, steps []Step) {
	w.visits++
	if w.exhausted() {
		return
	}
	if len(steps) == 0 {
		w.selected.mayBeEmpty = w.selected.mayBeEmpty || w.parsesToNothing(at)
		w.testValue(at)
		return
	}
	step, rest, kind := &steps[0], steps[1:], at.value.Kind()
	if kind == jsonval.String {
		w.walkIntoJSON(at, steps)
	}
	switch step.Kind {
	case StepKey:
		if kind == jsonval.Array {
			w.walkChildren(at.downgraded(variantKey), steps)
		} else {
			w.walkKey(at, step, rest)
		}
	case StepIndex:
		if kind == jsonval.Array {
			w.walk(at.element(at.value.At(step.Index)), rest)
		} else if step.Index == 0 {
			w.walk(at.downgraded(variantKey), rest)
		}
	case StepEach:
		w.walkChildren(at, rest)
		// Many servers treat a single value as a list of one.
		if kind != jsonval.Array && kind != jsonval.Object {
			w.walk(at, rest)
		} else if kind == jsonval.Object && len(rest) > 0 {
			w.walk(at.downgraded(variantKey), rest)
		}
	case StepDeepKey:
		w.walkKey(at, step, rest)
		w.walkChildren(at, steps)
	case StepDeepAll:
		if kind == jsonval.Array || kind == jsonval.Object {
			w.scanKeys(at.value)
			w.walkChildren(at, steps)
		} else {
			w.testValue(at)
		}
	}
}

func (w *walker) walkChildren(at site, steps []Step) {
	sites := memberSites{object: at}
	for _, m := range at.value.Children() {
		if at.value.Kind() == jsonval.Array {
			w.walk(at.element(m.Value), steps)
		} else {
			w.walk(sites.member(m), steps)
		}
	}
}

// walkKey follows a key, and every key that differs from it only in letter case.
func (w *walker) walkKey(at site, step *Step, rest []Step) {
	key, other := step.Key, numKeyMatches
	for _, m := range at.value.Members() {
		w.visits++
		if m.Key == key {
			next := at.member(m)
			if next.keyMatch == variantKey && step.Kind == StepKey {
				if _, isDeclared := at.shape.NamedProperty(key); isDeclared {
					next.keyMatch = at.keyMatch
				}
			}
			w.walk(next, rest)
			continue
		}
		if !strings.EqualFold(m.Key, key) {
			continue
		}
		if other == numKeyMatches {
			other = otherCaseMatch(at.value.Get(key) != nil)
		}
		before := w.selected.values
		w.walk(at.downgraded(other).member(m), rest)
		w.selected.mayBeEmpty = w.selected.mayBeEmpty ||
			other == variantKey && at.keyMatch == exactKey && w.selected.values == before
	}
}

func otherCaseMatch(exact bool) keyMatch {
	if exact {
		return variantKey
	}
	return otherCaseKey
}

// testValue tests a value at the end of a path, or each element if it is an array.
func (w *walker) testValue(at site) {
	switch kind := at.value.Kind(); {
	case kind == jsonval.Absent, kind == jsonval.Null, kind == jsonval.Object && at.skipObjects:
	case kind == jsonval.Array && (!w.lists || !isWordList(at.value)):
		for _, m := range at.value.Children() {
			w.visits++
			w.testValue(at.element(m.Value))
		}
	default:
		if w.found != nil {
			*w.found = append(*w.found, at.value)
		}
		w.add(at.keyMatch, w.test.read(w.parsed, at))
		w.testJSON(at)
	}
}

func (w *walker) testNamedValue(named *namedValue) {
	if named.doubt != "" {
		w.add(named.keyMatch, w.parsed.overLimit(named.doubt))
	} else {
		w.testNamed(named.site)
	}
}

// testNamed tests a value that was selected by kind. It does not look for JSON inside, because findNamed has already
// searched there.
func (w *walker) testNamed(at site) {
	if at.value.Kind() == jsonval.Array && !w.lists {
		for _, m := range at.value.Children() {
			w.testNamed(at.element(m.Value))
		}
		return
	}
	w.add(at.keyMatch, w.test.read(w.parsed, at))
}

func (w *walker) add(certainty keyMatch, set outcomeSet) {
	w.selected.values++
	if w.skipUnreadable {
		set &^= Unreadable.asSet()
	}
	w.selected.sets[certainty] |= w.parsed.doubts.sift(set, w.neutral)
}

// isWordList reports whether an array could be an argv: scalars, of which the first is a string.
func isWordList(array *jsonval.Value) bool {
	for _, m := range array.Children() {
		if !IsScalar(m.Value) {
			return false
		}
	}
	return array.At(0).Kind() == jsonval.String
}

// IsScalar reports whether a value is a string, a number or a boolean.
func IsScalar(v *jsonval.Value) bool {
	kind := v.Kind()
	return kind == jsonval.String || kind == jsonval.Number || kind == jsonval.Bool
}

// memberSites makes the sites of an object's members when no key is named, as for a wildcard or `kind`. It compares
// each key with the keys that the schema declares, to find keys that differ only in letter case.
type memberSites struct {
	object site
	folded map[string]keyMatch
}

func (d *memberSites) member(m jsonval.Member) site {
	at := d.object
	if _, declared := at.shape.Property(m.Key); declared {
		return at.member(m)
	}
	if d.folded == nil {
		d.folded = map[string]keyMatch{}
		for _, name := range at.shape.Names() {
			d.folded[Fold(name)] = otherCaseKey
		}
		for _, other := range at.value.Members() {
			if _, declared := at.shape.Property(other.Key); declared {
				d.folded[Fold(other.Key)] = variantKey
			}
		}
	}
	return at.downgraded(d.folded[Fold(m.Key)]).member(m)
}
