package toolschema

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// describeFailure explains why arguments failed validation. The library's own messages are not used, because they quote
// values, which may be secret, and come in no fixed order.
func describeFailure(err error, args *jsonval.Value, names map[string]bool) error {
	return errors.New(summarize(err, func(at []string) string { return argumentPath(at, args, names) }))
}

func summarize(err error, place func([]string) string) string {
	const show = 3
	var problems []string
	var gather func(*jsonschema.ValidationError)
	gather = func(e *jsonschema.ValidationError) {
		switch e.ErrorKind.(type) {
		case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
			for _, cause := range e.Causes {
				gather(cause)
			}
		case *kind.PropertyNames: // the library does not record its location
			problems = append(problems, "a property's name is not allowed")
		default:
			problems = append(problems, place(e.InstanceLocation)+" "+describeRequirement(e.ErrorKind))
		}
	}
	var failure *jsonschema.ValidationError
	if !errors.As(err, &failure) {
		return "it does not fit"
	}
	gather(failure)
	slices.Sort(problems)
	problems = slices.Compact(problems)
	if len(problems) > show {
		problems = append(problems[:show], fmt.Sprintf("and %d more", len(problems)-show))
	}
	return strings.Join(problems, "; ")
}

// argumentPath formats a location as an argument path. A key that the schema does not name is shown as *, since it may
// be secret.
func argumentPath(tokens []string, v *jsonval.Value, names map[string]bool) string {
	path := "$"
	for _, token := range tokens {
		switch i, _ := strconv.Atoi(token); {
		case v.Kind() == jsonval.Array:
			path, v = path+"["+token+"]", v.At(i)
		case !names[token]:
			path, v = path+".*", v.Get(token)
		case quote(token) == `"`+token+`"` && !strings.ContainsAny(token, " .[]"):
			path, v = path+"."+token, v.Get(token)
		default:
			path, v = path+"["+quote(token)+"]", v.Get(token)
		}
	}
	return path
}

// quote quotes text from the schema. A server wrote that text, so it is shortened and its control characters are
// escaped.
func quote(s string) string { return fmt.Sprintf("%.60q", s) }

func quoteAll(texts []string) string {
	const show = 8
	var quoted []string
	for _, text := range texts[:min(len(texts), show)] {
		quoted = append(quoted, quote(text))
	}
	if len(texts) > show {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}

func describeRequirement(failure jsonschema.ErrorKind) string {
	switch k := failure.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Required:
		return "lacks " + quoteAll(k.Missing)
	case *kind.DependentRequired:
		return "lacks " + quoteAll(k.Missing)
	case *kind.Dependency:
		return "lacks " + quoteAll(k.Missing)
	case *kind.AdditionalProperties:
		return "has a property that the schema does not list"
	case *kind.Enum:
		var texts []string
		for _, v := range k.Want {
			texts = append(texts, fmt.Sprint(v))
		}
		return "must be one of " + quoteAll(texts)
	case *kind.Const:
		return "must be " + quote(fmt.Sprint(k.Want))
	case *kind.Pattern:
		return "must match the pattern " + quote(k.Want)
	case *kind.Minimum:
		return "must be at least " + formatNumber(k.Want)
	case *kind.Maximum:
		return "must be at most " + formatNumber(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be above " + formatNumber(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be below " + formatNumber(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + formatNumber(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have at least %d characters", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have at most %d characters", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have at least %d items", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have at most %d items", k.Want)
	case *kind.UniqueItems:
		return "has an item twice"
	case *kind.AnyOf:
		return "fits none of the forms in anyOf"
	case *kind.OneOf:
		return "must fit exactly one of the forms in oneOf"
	}
	if keywords := failure.KeywordPath(); len(keywords) > 0 {
		return "fails " + keywords[0]
	}
	return "is not allowed"
}

func formatNumber(r *big.Rat) string {
	places, _ := r.FloatPrec()
	return r.FloatString(places)
}

func describeSchemaError(err error) error {
	var invalid *jsonschema.SchemaValidationError
	var outside *jsonschema.LoadURLError
	switch {
	case errors.As(err, &outside):
		return fmt.Errorf("the schema needs %s, and nothing outside a schema is fetched or read",
			quote(strings.TrimPrefix(outside.URL, "mcpfw://pinned/")))
	case errors.As(err, &invalid):
		return errors.New("the schema is not valid: " +
			summarize(invalid.Err, func(at []string) string { return quote("/" + strings.Join(at, "/")) }))
	}
	text := strconv.Quote(strings.ReplaceAll(err.Error(), schemaURL, ""))
	return fmt.Errorf("the schema is not valid: %.300s", strings.ReplaceAll(text[1:len(text)-1], `\"`, `"`))
}

// Conversions says what [Schema.Coerce] has changed, in at most ten lines such as "$.count: string to number". Like an
// error, it quotes no value, and no key that the schema does not name.
func (s *Schema) Conversions(sent, converted *jsonval.Value) (lines []string) {
	const show = 10
	var compare func(at []string, before, after *jsonval.Value)
	compare = func(at []string, before, after *jsonval.Value) {
		switch {
		case before == after || len(lines) == show:
		case after == nil:
			lines = append(lines, argumentPath(at, sent, s.names)+": null left out")
		case before.Kind() != after.Kind():
			lines = append(lines, fmt.Sprintf("%s: string to %s", argumentPath(at, sent, s.names), after.Kind()))
		default:
			next := 0 // a conversion keeps the order of members
			for i, m := range before.Children() {
				token, now := m.Key, (*jsonval.Value)(nil)
				if before.Kind() == jsonval.Array {
					token = strconv.Itoa(i)
				}
				if next < after.Len() && after.Child(next).Key == m.Key {
					now, next = after.Child(next).Value, next+1
				}
				compare(append(at, token), m.Value, now)
			}
		}
	}
	compare(nil, sent, converted)
	return lines
}
