package prover

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
)

// fieldSet classifies the fields of one of the bundle's types. Each string lists JSON names, separated by spaces.
type fieldSet struct {
	// The modelled fields are compared by their meaning.
	modelled string
	// The opaque fields change no verdict, but can change what a call does. They are equal only if they are identical.
	opaque string
	// The inert fields change neither a verdict nor what a call does.
	inert string
}

// knownFields must list every field of a bundle. Nothing is proved about a document that sets an unlisted field.
var knownFields = map[reflect.Type]fieldSet{
	reflect.TypeFor[lang.Document](): {
		modelled: "servers policies callers egress costs skills providers read_only_tools",
		inert:    "version observe agents",
	},
	reflect.TypeFor[lang.Server](): {
		modelled: "disabled pinned tools keep_pinned_text coerce",
		opaque:   "url headers expands_headers oauth ca_file ca_certificates command env inherit_env dir instructions",
		inert:    "timeout",
	},
	reflect.TypeFor[lang.Tool](): {modelled: "definition forms only_in_forms read_only", inert: "hash may_be_read_only"},
	reflect.TypeFor[lang.Caller](): {
		modelled: "key_sha256 claims policy role yields_to trusted_client subject priority slack_users",
	},
	reflect.TypeFor[lang.Cost]():     {modelled: "tool cents"},
	reflect.TypeFor[lang.Provider](): {modelled: "prices", opaque: "api url headers"},
	reflect.TypeFor[lang.Price]():    {modelled: "model input output cache_read cache_write"},
	reflect.TypeFor[lang.Skill](): {
		modelled: "tools mode",
		opaque:   "hash",
		inert:    "network reviewed score band findings",
	},

	reflect.TypeFor[lang.Policy](): {
		modelled: "default disabled shadow default_verdict rules guards output methods trust",
		inert:    "level written",
	},
	reflect.TypeFor[lang.Output]():          {modelled: "secrets pii injection except firm hide"},
	reflect.TypeFor[lang.Hide]():            {modelled: "tool fields detectors"},
	reflect.TypeFor[lang.TrustSource]():     {modelled: "prompt tool except_tool read_only fields within from"},
	reflect.TypeFor[lang.OutputException](): {modelled: "tool detectors", inert: "reason"},

	reflect.TypeFor[lang.Rule](): {
		modelled: "sequence rate verdict redact redact_regex cap shadow firm",
		inert:    "id reason from nolint",
	},
	reflect.TypeFor[lang.Conditions](): {
		modelled: "tool except_tool read_only disputed_tools surface skill caller args egress only_args " +
			"except_caller subject except_subject claims except_claims during expires",
	},
	reflect.TypeFor[lang.Requirement](): {modelled: "approvers quorum confirm"},
	reflect.TypeFor[lang.During]():      {modelled: "days hours from until zone not"},
	reflect.TypeFor[lang.Clause](): {
		modelled: "arg kind op values not optional ignore_case ancestors match except expands " +
			"redirects sets writes known_writes removes best_effort sql or_trusted",
	},
	reflect.TypeFor[lang.SQL]():          {modelled: "dialect statements tables functions"},
	reflect.TypeFor[lang.Egress]():       {modelled: "to except arg optional links or_trusted"},
	reflect.TypeFor[lang.Sequence]():     {modelled: "after within per"},
	reflect.TypeFor[lang.SequenceStep](): {modelled: "count flagged"},
	reflect.TypeFor[lang.Rate]():         {modelled: "max within per sum by"},
	reflect.TypeFor[lang.Cap]():          {modelled: "cents within per"},
}

// knownValues must list every value of each enumeration. Operators have their own table, in package clause.
var knownValues = map[reflect.Type]string{
	reflect.TypeFor[lang.Verdict]():       "allow audit sanitize pending_approval deny cap_cost",
	reflect.TypeFor[lang.Surface]():       "mcp inbound response egress",
	reflect.TypeFor[lang.ArgKind]():       "path url command",
	reflect.TypeFor[lang.Quantifier]():    "any all",
	reflect.TypeFor[lang.Scope]():         "caller subject policy run",
	reflect.TypeFor[lang.Confirmer]():     "user",
	reflect.TypeFor[lang.OutputAction]():  "ignore flag redact auto block",
	reflect.TypeFor[lang.SkillMode]():     "allow quarantine block",
	reflect.TypeFor[lang.SQLDialect]():    "postgres mysql sqlite",
	reflect.TypeFor[lang.StatementKind](): "select insert update delete ddl transaction other",
	reflect.TypeFor[lang.Role]():          "agent member developer",
}

func hasWord(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

// Unmodelled lists the fields and enumeration values that a document uses and the prover does not know. Any of
// them could change what the rest means, so no proof is valid unless the list is empty.
func Unmodelled(doc *lang.Document) []string {
	var unknown []string
	note := func(name string, known bool) {
		if !known {
			unknown = append(unknown, name)
		}
	}
	// A rule that names no surface applies to all of them, so every surface must be known.
	walk(reflect.ValueOf(lang.Surfaces()), note)
	walk(reflect.ValueOf(doc), note)
	return slices.Compact(slices.Sorted(slices.Values(unknown)))
}

// walk visits each field that is set, under a name such as "Rule.verdict", and each enumeration value, under a name
// such as "Verdict deny". It descends only into modelled fields.
func walk(v reflect.Value, visit func(name string, known bool)) {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer && !v.IsNil():
		walk(v.Elem(), visit)
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		for _, element := range v.Seq2() {
			walk(element, visit)
		}
	case t.Kind() == reflect.String && t.PkgPath() != "" && t != reflect.TypeFor[lang.Date]():
		visit(t.Name()+" "+v.String(), t == reflect.TypeFor[lang.Op]() || hasWord(knownValues[t], v.String()))
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			f, set := t.Field(i), knownFields[t]
			if !f.IsExported() || v.Field(i).IsZero() {
				continue
			}
			name := jsonName(f)
			modelled := f.Anonymous || hasWord(set.modelled, name)
			if !f.Anonymous {
				visit(t.Name()+"."+name, modelled || hasWord(set.opaque, name) || hasWord(set.inert, name))
			}
			if modelled {
				walk(v.Field(i), visit)
			}
		}
	}
}

// OpaqueDifferences lists the opaque fields in which two servers, providers or skills differ.
func OpaqueDifferences[T lang.Server | lang.Provider | lang.Skill](a, b T) (names []string) {
	t := reflect.TypeFor[T]()
	for i := range t.NumField() {
		x, y := reflect.ValueOf(a).Field(i), reflect.ValueOf(b).Field(i)
		name := jsonName(t.Field(i))
		if hasWord(knownFields[t].opaque, name) && !SameJSON(x.Interface(), y.Interface()) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// SameJSON reports whether two parts of a document have the same JSON form in a bundle.
func SameJSON[T any](a, b T) bool {
	x, errX := json.Marshal(a, json.Deterministic(true))
	y, errY := json.Marshal(b, json.Deterministic(true))
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
