package match

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
)

// A placeholder stands in an operand for a value of the call.
type placeholder struct {
	written  string // with its braces
	isFolder bool
	// values returns "" for each value that is not text, and nothing if the call has none.
	values func(*ParsedCall) []string
	// missing says why there is no value.
	missing string
}

const claimsPrefix = "{{claims."

func placeholderNamed(written string) (p placeholder, known bool) {
	p.written = written
	switch name, isClaim := ClaimOf(written); {
	case written == "{{home}}":
		p.isFolder, p.missing = true, "the call has no home that is an absolute path"
		p.values = func(call *ParsedCall) []string { return listOf(call.Home) }
	case written == "{{project}}":
		p.isFolder, p.missing = true, "the call has no project that is an absolute path and not at or above the home"
		p.values = func(call *ParsedCall) []string { return listOf(call.Project) }
	case written == "{{subject}}":
		p.missing = "the call has no subject"
		p.values = func(call *ParsedCall) []string { return listOf(call.Subject) }
	case isClaim:
		p.missing = "the call has no such claim, or an empty one"
		p.values = func(call *ParsedCall) (texts []string) {
			for _, v := range lang.ClaimElements(call.Claims, name) {
				text := ""
				if IsScalar(v) {
					text = v.Literal()
				}
				texts = append(texts, text)
			}
			return texts
		}
	}
	return p, p.values != nil
}

func listOf(text string) []string {
	if text == "" {
		return nil
	}
	return []string{text}
}

// ClaimOf returns the NAME of a placeholder {{claims.NAME}}.
func ClaimOf(written string) (name string, ok bool) {
	name, ok = strings.CutPrefix(strings.TrimSuffix(written, "}}"), claimsPrefix)
	return name, ok && name != "" && !strings.ContainsFunc(name, unicode.IsSpace) && !strings.ContainsAny(name, "*?")
}

// A place is a kind of text in which a placeholder stands.
type place uint8

const (
	inText place = iota
	inGlob
	inPath
	inHeader     // as the whole value
	inHeaderText // beside other text, such as user="{{subject}}"
)

// maxValueBytes limits a subject or claim that stands in an operand.
const maxValueBytes = 1024

// valuesIn returns the values that fit the place, with any wildcards quoted. If there are none, or one is left out, doubt
// says why.
func (p placeholder) valuesIn(call *ParsedCall, where place) (values []string, doubt string) {
	all := p.values(call)
	if len(all) == 0 {
		return nil, p.written + " has no value, as " + p.missing
	}
	for _, value := range all {
		if misfit := p.misfit(value, where); misfit != "" {
			doubt = p.written + " has a value that " + misfit
			continue
		}
		if where == inGlob || where == inPath {
			value = quoteWildcards(value)
		}
		values = append(values, value)
	}
	return values, doubt
}

// misfit says why a value cannot stand in a place, or returns "".
func (p placeholder) misfit(value string, where place) string {
	switch {
	case p.isFolder:
		return ""
	case value == "":
		return "is empty, or is not text or a number"
	case len(value) > maxValueBytes:
		return "is longer than 1024 bytes"
	case trim(value) != value || !utf8.ValidString(value) || strings.ContainsFunc(value, lang.Invisible):
		return "has a line break, an invisible character or white space at an end"
	case where == inPath && !isSegment(value):
		return "is not one segment of a path"
	case where == inHeaderText && strings.ContainsAny(value, `,;"\`),
		where == inHeader && strings.Contains(value, ",") && p.written != "{{subject}}":
		return "has a sign that separates the parts of a header"
	}
	return ""
}

// isSegment reports whether a name means only itself in a path, on any system and to a tool that expands wildcards. Windows
// drops a name's final dots, and reads a::$INDEX_ALLOCATION as the folder a.
func isSegment(name string) bool {
	_, isHome := cutHome(name)
	return !strings.ContainsAny(name, `/\*?`) && !strings.HasSuffix(name, ".") && !strings.Contains(name, ":$") &&
		!isHome && !hasDrive(name+"/") && !isShortName(Fold(name))
}

// ClaimNames returns the sorted names of the claims that a document's conditions, operands and headers read.
func ClaimNames(doc *lang.Document) []string {
	names := map[string]bool{}
	addPlaceholders := func(placeholders []string) {
		for _, written := range placeholders {
			if name, ok := ClaimOf(written); ok {
				names[name] = true
			}
		}
	}
	for _, server := range doc.Servers {
		addPlaceholders(HeaderPlaceholders(server))
	}
	for _, p := range doc.Policies {
		for r := range p.AllRules() {
			for _, c := range r.AllConditions() {
				for _, name := range append(c.Claims.Names(), c.ExceptClaims.Names()...) {
					names[name] = true
				}
				for _, clause := range c.Args {
					if !lang.IsPreset(r.ID) { // presets are long, and read no claims
						addPlaceholders(PlaceholdersOf(clause))
					}
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// ExampleFolders are plausible folders, for calls that are made up.
var ExampleFolders = lang.Folders{Cwd: "/home/dev/project", Home: "/home/dev", Project: "/home/dev/project"}

// ExampleSubject and ExampleClaim are the subject of a call that is made up, and the value of each of its claims.
const (
	ExampleSubject = "someone"
	ExampleClaim   = "example"
)

// WithExampleValues returns a valid operand with the example values in place of its placeholders.
func WithExampleValues(operand string) string {
	return placeholderSyntax().ReplaceAllStringFunc(operand, func(written string) string {
		if _, isClaim := ClaimOf(written); isClaim {
			return ExampleClaim
		}
		p, _ := placeholderNamed(written)
		return p.values(&ParsedCall{Folders: ExampleFolders, Subject: ExampleSubject})[0]
	})
}
