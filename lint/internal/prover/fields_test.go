package prover

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
)

// compiledInto maps each field that exists only in policy sources to the bundle field that it is compiled into.
var compiledInto = map[string]string{
	"Document.include": "Document.policies", "Server.enabled": "Server.disabled", "Server.read_only": "Tool.read_only",
	"Policy.enabled": "Policy.disabled", "Policy.presets": "Policy.guards", "Policy.extends": "Policy.rules",
	"Rule.priority": "Policy.rules", "Rule.cap_cents": "Cap.cents", "Rule.per": "Cap.per", "Rule.within": "Cap.within",
	"SequenceStep.output": "SequenceStep.flagged", "Skill.dir": "Skill.hash",
}

// usage describes a field or an enumeration value. Its key in language.usages is the name that walk gives it.
type usage struct {
	known, inert bool
}

// language is everything that can be written in a policy or stored in a bundle.
type language struct {
	definitions *jsonval.Value
	usages      map[string]usage
	compiled    map[string]string
	operators   []lang.Op
}

// add walks a part of the language's JSON Schema, which may be nil, together with the bundle's type for it.
func (l *language) add(schema *jsonval.Value, t reflect.Type) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	written := map[string]*jsonval.Value{}
	for _, alt := range l.alternatives(schema) {
		for _, value := range slices.Concat(alt.Get("enum").Elems(), []*jsonval.Value{alt.Get("const")}) {
			if value.Text() != "" {
				l.usages[t.Name()+" "+value.Text()] = usage{known: hasWord(knownValues[t], value.Text())}
			}
		}
		for _, m := range alt.Get("properties").Members() {
			written[m.Key] = m.Value
		}
	}
	if t.Kind() != reflect.Struct {
		return
	}
	for _, f := range reflect.VisibleFields(t) {
		owner := t
		if len(f.Index) > 1 {
			owner = t.Field(f.Index[0]).Type
		}
		if name, set := jsonName(f), knownFields[owner]; f.IsExported() && !f.Anonymous {
			l.usages[owner.Name()+"."+name] = usage{
				known: hasWord(set.modelled+" "+set.opaque+" "+set.inert, name),
				inert: hasWord(set.inert, name),
			}
			if hasWord(set.modelled, name) {
				l.add(written[name], f.Type)
			}
			if lang.Op(name) != lang.OpSQL { // this operator's operand has a field of its own
				delete(written, name)
			}
		}
	}
	for name := range written {
		if into, ok := compiledInto[t.Name()+"."+name]; !ok && t == reflect.TypeFor[lang.Clause]() {
			l.operators = append(l.operators, lang.Op(name))
		} else {
			l.compiled[t.Name()+"."+name] = into
		}
	}
}

// alternatives returns a schema with its alternatives, and those of its elements.
func (l *language) alternatives(schema *jsonval.Value) []*jsonval.Value {
	if schema.Kind() != jsonval.Object {
		return nil
	}
	all := []*jsonval.Value{schema}
	referred := l.definitions.Get(strings.TrimPrefix(schema.Get("$ref").Text(), "#/definitions/"))
	elements := []*jsonval.Value{referred, schema.Get("items"), schema.Get("additionalProperties")}
	for _, next := range append(schema.Get("anyOf").Elems(), elements...) {
		all = append(all, l.alternatives(next)...)
	}
	return all
}

func wholeLanguage() *language {
	schema := compiler.JSONSchema().WithPath(nil, "properties", "tests").WithPath(nil, "properties", "accept")
	l := &language{definitions: schema.Get("definitions"), usages: map[string]usage{}, compiled: map[string]string{}}
	l.add(schema, reflect.TypeFor[lang.Document]())
	l.operators = slices.Compact(slices.Sorted(slices.Values(l.operators)))
	return l
}

func TestTheWholeLanguageIsModelledOrDeclaredOpaque(t *testing.T) {
	l := wholeLanguage()
	for name, u := range l.usages {
		if !u.known {
			t.Errorf("%s is neither modelled nor declared opaque: see fields.go", name)
		}
	}
	for name, into := range l.compiled {
		if !l.usages[into].known {
			t.Errorf("%s can be written, but is no field of a bundle, nor listed as compiled into one", name)
		}
	}
	if !slices.Equal(l.operators, match.Operators()) || !slices.Equal(l.operators, clause.Operators()) {
		t.Errorf("the operators differ:\n schema: %s\nmatcher: %s\n prover: %s",
			l.operators, match.Operators(), clause.Operators())
	}
	if unknown := Unmodelled(&lang.Document{}); unknown != nil {
		t.Errorf("the prover lacks %s", unknown)
	}
}

func TestTheGeneratorDrawsTheWholeLanguage(t *testing.T) {
	drawn := map[string]bool{}
	for seed := range uint64(3000) {
		s := arbitrary.New(seed)
		walk(reflect.ValueOf(s.Edit(s.Document())), func(name string, _ bool) { drawn[name] = true })
	}
	l := wholeLanguage()
	for _, op := range match.Operators() {
		l.usages["Op "+string(op)] = usage{}
	}
	for name, u := range l.usages {
		if !u.inert && !drawn[name] {
			t.Errorf("internal/arbitrary never draws %s, so no test checks its proofs against the engine", name)
		}
	}
}

func TestUnlistedFieldsAndValuesAreUnmodelled(t *testing.T) {
	doc := &lang.Document{Policies: map[string]lang.Policy{"p": {Guards: []lang.Rule{{
		Verdict:    "quarantine",
		Conditions: lang.Conditions{Surface: []lang.Surface{lang.SurfaceMCP, "hook"}, Caller: []string{"ann"}},
	}}}}}
	conditions := reflect.TypeFor[lang.Conditions]()
	declared := knownFields[conditions]
	t.Cleanup(func() { knownFields[conditions] = declared })
	knownFields[conditions] = fieldSet{modelled: "surface"}
	if got := strings.Join(Unmodelled(doc), ", "); got != "Conditions.caller, Surface hook, Verdict quarantine" {
		t.Errorf("got %s", got)
	}
}
