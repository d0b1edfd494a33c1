package repair

import (
	"strings"
	"sync"
)

// A draft is a version of JSON Schema.
type draft int

const (
	draft3    draft = 3
	draft4    draft = 4
	draft6    draft = 6
	draft7    draft = 7
	draft2019 draft = 2019
	draft2020 draft = 2020
)

var drafts = []struct {
	draft
	url      string
	nickname string // what a misspelt $schema of this draft contains
}{
	{draft2020, "json-schema.org/schema", ""},
	{draft2020, "json-schema.org/draft/2020-12/schema", "2020"},
	{draft2019, "json-schema.org/draft/2019-09/schema", "2019"},
	{draft7, "json-schema.org/draft-07/schema", "draft07"},
	{draft6, "json-schema.org/draft-06/schema", "draft06"},
	{draft4, "json-schema.org/draft-04/schema", "draft04"},
	{draft3, "json-schema.org/draft-03/schema", "draft03"},
}

// draftOf returns the draft that a $schema names or resembles, and whether the validator knows it by that name.
func draftOf(url string) (d draft, isKnown bool) {
	scheme, address, _ := strings.Cut(strings.TrimSuffix(url, "#"), "://")
	loosely := strings.NewReplacer("draft-0", "draft0", "draft/0", "draft0", "draft-", "draft0", "draft/", "draft0").
		Replace(strings.ToLower(url))
	for _, known := range drafts {
		if address == known.url {
			return known.draft, known.draft != draft3 && (scheme == "http" || scheme == "https")
		}
		if known.nickname != "" && strings.Contains(loosely, known.nickname) {
			return known.draft, false
		}
	}
	return draft2020, false
}

// A form is what a keyword's value must be.
type form int

const (
	oneSchema form = iota + 1
	schemaList
	schemaMap
	definitions  // subschemas that apply only by reference
	dependencies // a map of subschemas, or of lists of names
	reference
	identifier
	number
	count
	flag
	typeNames
	requiredNames
	enumValues
	constValue
	regex

	// The forms of annotations, which refuse no value.
	textNote
	flagNote
	listNote
)

type keyword struct {
	form
	since draft
}

var keywords = sync.OnceValue(func() map[string]keyword {
	all := map[string]keyword{}
	for _, row := range []struct {
		keyword
		names string
	}{
		{keyword{oneSchema, draft3}, "not items additionalItems additionalProperties"},
		{keyword{oneSchema, draft6}, "contains propertyNames"},
		{keyword{oneSchema, draft7}, "if then else"},
		{keyword{oneSchema, draft2019}, "unevaluatedItems unevaluatedProperties contentSchema"},
		{keyword{schemaList, draft3}, "allOf anyOf oneOf"},
		{keyword{schemaList, draft2020}, "prefixItems"},
		{keyword{schemaMap, draft3}, "properties patternProperties"},
		{keyword{schemaMap, draft2019}, "dependentSchemas"},
		{keyword{definitions, draft3}, "definitions $defs"},
		{keyword{dependencies, draft3}, "dependencies"},
		{keyword{dependencies, draft2019}, "dependentRequired"},
		{keyword{reference, draft3}, "$ref"},
		{keyword{reference, draft2019}, "$recursiveRef"},
		{keyword{reference, draft2020}, "$dynamicRef"},
		{keyword{identifier, draft3}, "$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary"},
		{keyword{number, draft3}, "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"},
		{keyword{count, draft3}, "minLength maxLength minItems maxItems minProperties maxProperties"},
		{keyword{count, draft2019}, "minContains maxContains"},
		{keyword{flag, draft3}, "uniqueItems"},
		{keyword{typeNames, draft3}, "type"},
		{keyword{requiredNames, draft3}, "required"},
		{keyword{enumValues, draft3}, "enum"},
		{keyword{constValue, draft6}, "const"},
		{keyword{regex, draft3}, "pattern"},
		{keyword{textNote, draft3}, "title description format"},
		{keyword{textNote, draft7}, "$comment contentEncoding contentMediaType"},
		{keyword{flagNote, draft7}, "readOnly writeOnly"},
		{keyword{flagNote, draft2019}, "deprecated"},
		{keyword{listNote, draft7}, "examples"},
	} {
		for name := range strings.FieldsSeq(row.names) {
			all[name] = row.keyword
		}
	}
	return all
})

// appliesInPlace reports whether a keyword's subschemas apply to the same value as the schema that has it.
func appliesInPlace(key string) bool {
	switch key {
	case "$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies":
		return true
	}
	return false
}
