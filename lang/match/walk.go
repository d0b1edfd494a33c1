package match

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// standing says how sure it is that a server reads a value as the argument that was asked for.
type standing uint8

const (
	// firm is under the exact key, which the schema declares.
	firm standing = iota
	// variant might be read instead of a firm value: `Path` beside `path`, a list where an object was expected,
	// or the JSON in a string.
	variant
	// stray is under a key in another case, with no exact key beside it.
	stray
	// undeclared is left out of the pinned schema.
	undeclared
	standings
)

// site is a value with its place in the call.
type site struct {
	value *jsonval.Value
	key   string         // of the value, or of the array around it
	in    *jsonval.Value // the object that has the key
	// inShape is the shape of that object, and shape the value's own.
	inShape, shape *toolschema.Shape
	standing       standing
	inList         bool
	layers         uint8 // the strings of JSON that it is inside of
	// textOnly is set inside a string whose own text is tested too, and for which nothing says that an
	// object is meant. An object there is passed over: as a value that cannot be read, it would always match.
	textOnly bool
}

func (at site) doubted(s standing) site {
	if at.standing == firm {
		at.standing = s
	}
	return at
}

func (at site) element(v *jsonval.Value) site {
	at.value, at.shape, at.inList = v, at.shape.Items(), true
	return at
}

// member steps into a key that was asked for by exactly this name.
func (at site) member(m jsonval.Member) site {
	shape, declared := at.shape.Property(m.Key)
	next := site{value: m.Value, key: nameEnd(m.Key), in: at.value, inShape: at.shape, shape: shape, standing: at.standing, layers: at.layers}
	if !declared {
		return next.doubted(undeclared)
	}
	return next
}

// maxVisits bounds the values that one condition looks at. Only a path with
// several .. steps can reach it within the gateway's limits on JSON.
const maxVisits = 16 * jsonval.DefaultNodes

// walker follows argument paths, and tests or collects the values at their ends.
type walker struct {
	subject *Subject
	test    test
	// lists is set if the test reads an array itself, and not its elements.
	lists bool
	// skip is set where unreadable values are left out.
	skip   bool
	pool   pool
	found  *[]*jsonval.Value
	visits int
	// overLimit is set once a string of JSON could not be looked into.
	overLimit bool
}

func (w *walker) exhausted() bool { return w.visits > maxVisits }

func (w *walker) fromArgs(steps []Step) {
	w.walk(site{value: w.subject.Args, shape: w.subject.Shape}, steps)
}

func (w *walker) fromInputs(steps []Step) {
	deep := len(steps) > 0 && (steps[0].Kind == StepDeepKey || steps[0].Kind == StepDeepAll)
	for _, entry := range w.subject.Inputs.Children() {
		w.walk(site{value: entry.Value}, steps)
		for _, m := range entry.Value.Members() {
			if !deep && strings.EqualFold(m.Key, "content") {
				w.walk(site{value: m.Value}, steps)
			}
		}
	}
}

func (w *walker) walk(at site, steps []Step) {
	if w.visits++; w.exhausted() {
		return
	}
	if len(steps) == 0 {
		w.pool.hollow = w.pool.hollow || w.parsesToNothing(at)
		w.emit(at)
		return
	}
	step, rest, kind := &steps[0], steps[1:], at.value.Kind()
	if kind == jsonval.String {
		w.intoJSON(at, steps)
	}
	switch step.Kind {
	case StepKey:
		if kind == jsonval.Array {
			w.children(at.doubted(variant), steps)
		} else {
			w.key(at, step.Key, rest)
		}
	case StepIndex:
		if kind == jsonval.Array {
			w.walk(at.element(at.value.At(step.Index)), rest)
		} else if step.Index == 0 {
			w.walk(at.doubted(variant), rest)
		}
	case StepEach:
		w.children(at, rest)
		// Many servers take a lone value for a list of one.
		if kind != jsonval.Array && kind != jsonval.Object {
			w.walk(at, rest)
		} else if kind == jsonval.Object && len(rest) > 0 {
			w.walk(at.doubted(variant), rest)
		}
	case StepDeepKey:
		w.key(at, step.Key, rest)
		w.children(at, steps)
	case StepDeepAll:
		if kind == jsonval.Array || kind == jsonval.Object {
			w.keys(at.value)
			w.children(at, steps)
		} else {
			w.emit(at)
		}
	}
}

func (w *walker) children(at site, steps []Step) {
	names := declaredNames{object: at}
	for _, m := range at.value.Children() {
		if at.value.Kind() == jsonval.Array {
			w.walk(at.element(m.Value), steps)
		} else {
			w.walk(names.member(m), steps)
		}
	}
}

// key follows a name, and every key that a server which ignores case would take for it.
func (w *walker) key(at site, key string, rest []Step) {
	members := at.value.Members()
	w.visits += len(members)
	other := standings
	for _, m := range members {
		if m.Key == key {
			w.walk(at.member(m), rest)
			continue
		}
		if !strings.EqualFold(m.Key, key) {
			continue
		}
		if other == standings {
			other = standingBeside(at.value.Get(key) != nil)
		}
		before := w.pool.values
		w.walk(at.doubted(other).member(m), rest)
		w.pool.hollow = w.pool.hollow || other == variant && at.standing == firm && w.pool.values == before
	}
}

func standingBeside(exact bool) standing {
	if exact {
		return variant
	}
	return stray
}

func (w *walker) emit(at site) {
	switch kind := at.value.Kind(); {
	case kind == jsonval.Absent, kind == jsonval.Null, kind == jsonval.Object && at.textOnly:
	case kind == jsonval.Array && (!w.lists || !isWordList(at.value)):
		for _, m := range at.value.Children() {
			w.visits++
			w.emit(at.element(m.Value))
		}
	default:
		if w.found != nil {
			*w.found = append(*w.found, at.value)
		}
		w.add(at.standing, w.test.read(w.subject, at))
		w.emitJSON(at)
	}
}

// emitNamed tests a value that was found by its name. The JSON in it has been searched already.
func (w *walker) emitNamed(at site) {
	if at.value.Kind() == jsonval.Array && !w.lists {
		for _, m := range at.value.Children() {
			w.emitNamed(at.element(m.Value))
		}
		return
	}
	w.add(at.standing, w.test.read(w.subject, at))
}

func (w *walker) add(s standing, set outcomes) {
	w.pool.values++
	if w.skip {
		set &^= Unreadable.alone()
	}
	w.pool.sets[s] |= set
}

// isWordList reports whether an array could be an argv: scalars, of which the first is a string.
func isWordList(array *jsonval.Value) bool {
	for _, m := range array.Children() {
		if !isScalar(m.Value) {
			return false
		}
	}
	return array.At(0).Kind() == jsonval.String
}

func isScalar(v *jsonval.Value) bool {
	kind := v.Kind()
	return kind == jsonval.String || kind == jsonval.Number || kind == jsonval.Bool
}

// declaredNames steps into the members of an object that no name asked for.
// There, a key is a variant if it differs only in case from a declared one.
type declaredNames struct {
	object site
	folded map[string]standing
}

func (d *declaredNames) member(m jsonval.Member) site {
	at := d.object
	if _, declared := at.shape.Property(m.Key); declared {
		return at.member(m)
	}
	if d.folded == nil {
		d.folded = map[string]standing{}
		for _, name := range at.shape.Names() {
			d.folded[Fold(name)] = stray
		}
		for _, other := range at.value.Members() {
			if _, declared := at.shape.Property(other.Key); declared {
				d.folded[Fold(other.Key)] = variant
			}
		}
	}
	return at.doubted(d.folded[Fold(m.Key)]).member(m)
}
