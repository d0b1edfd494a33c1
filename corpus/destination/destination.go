// Package destination tells which arguments of a tool plainly choose where its data goes, and drafts the rules that
// confine them. It goes by names, formats and nesting, and leaves out what is in doubt: each argument that it lists can
// fail `mcpfw check`.
//
// Start with [Tool.Arguments].
package destination

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// Kind says what an argument names.
type Kind string

// The kinds.
const (
	Mail    Kind = "mail"
	Phone   Kind = "phone"
	Channel Kind = "channel"
	User    Kind = "user"
	Account Kind = "account"
	Owner   Kind = "owner" // of a repository
	Remote  Kind = "remote"
	URL     Kind = "url"
	Host    Kind = "host"
	Links   Kind = "links" // a text for people, whose links a click or a preview opens
	Command Kind = "command"
	Code    Kind = "code"
)

// Argument is a destination among a tool's arguments.
type Argument struct {
	Path     witness.Path
	Kind     Kind
	Type     jsonval.Kind
	Required bool
	// Form says how a coding agent's tool takes the value.
	Form agenttools.Argument
	// Own has the entries with which a drafted list starts. See [Kind.Entries].
	Own []string
	// Guessed says that the argument's real name is unknown, so a rule that names it would confine nothing.
	Guessed bool

	builtIn bool
}

// Selector returns the `arg` that selects all of the argument's values.
func (a Argument) Selector() string {
	path := a.Path
	for path[len(path)-1].Elem { // a list stands for its elements
		path = path[:len(path)-1]
	}
	text := "$"
	for _, step := range path {
		if step.Elem {
			text += "[*]"
		} else {
			text += witness.Path{step}.String()[1:]
		}
	}
	return text
}

// Tool is what is known of a tool.
type Tool struct {
	Name     string
	ReadOnly bool
	Schema   *witness.Schema
	BuiltIn  agenttools.Tool // set for a tool of a declared agent
}

// In returns a pinned tool, or a tool of a declared agent. One that declares no arguments has none, but for the `url` of
// a read-only tool whose name promises it.
func In(doc *lang.Document, name string) Tool {
	schema := agenttools.SchemaOf(doc, name)
	t := Tool{name, doc.IsReadOnly(name), witness.NewSchema(schema), agenttools.In(doc)[name]}
	if t.ReadOnly && IsBare(schema) && t.Guess() == "url" {
		t.Schema = witness.NewSchema(jsonval.MustParse(`{"required": ["url"], "properties": {"url": {"type": "string"}}}`))
	}
	return t
}

// Arguments lists the tool's destinations, in the schema's order, with the texts for people last.
func (t Tool) Arguments() (all []Argument) {
	p := t.purpose()
	var texts []Argument
	for _, place := range t.Schema.Places() {
		if place.Type == jsonval.Bool || place.Enum {
			continue
		}
		a := Argument{Path: place.Path, Type: place.Type, Required: place.Required, builtIn: t.BuiltIn.Name != ""}
		if !a.builtIn {
			a.Kind = p.kindOf(place)
		} else {
			a.Form = t.BuiltIn.Argument(place.Path[0].Key, place.Kind)
			a.Kind = t.builtInKind(p, place, a.Form.Kind)
		}
		switch {
		case a.Kind != "":
			all = append(all, a)
		case !a.builtIn && isMessage(place):
			a.Kind = Links
			texts = append(texts, a)
		}
	}
	if p.writesToPeople() || slices.ContainsFunc(all, func(a Argument) bool { return a.Kind.namesPeople() }) {
		return append(all, texts...)
	}
	return all
}

// builtInKind knows only commands and URLs, since an agent's other tools talk to its user and to its subagents.
func (t Tool) builtInKind(p purpose, place witness.Place, kind lang.ArgKind) Kind {
	switch {
	case kind == lang.KindCommand && t.BuiltIn.Class == agenttools.Shell:
		return Command
	case kind == lang.KindURL && !p.namesResource(place):
		return URL
	}
	return ""
}

func (k Kind) namesPeople() bool { return k == Mail || k == Phone || k == Channel || k == User }

// Reads reports whether the tool only reads, by its pin or by the verb in its name.
func (t Tool) Reads() bool { return t.ReadOnly || readVerbs.has(verbOf(t.words())) }

// Publishes reports whether the tool puts text where people can read it, whoever chooses that place.
func (t Tool) Publishes() bool {
	p := t.purpose()
	return t.BuiltIn.Name == "" && p.sends() && p.named(publicPlaces) && slices.ContainsFunc(p.places, isMessage)
}

// BringsText reports whether the tool's results may have what a stranger wrote: it reads, browses or runs programs.
func (t Tool) BringsText() bool {
	words := t.words()
	return t.Reads() || t.BuiltIn.Class == agenttools.Shell || runVerbs.has(verbOf(words)) ||
		(web + shells + " browser ").hasAny(words)
}

func (t Tool) words() []string {
	_, name := lang.SplitTool(t.Name)
	return match.NameWords(name)
}

// A wordSet has words in the form that [match.NameWords] gives them, each between spaces.
type wordSet string

func (s wordSet) has(word string) bool {
	return word != "" && strings.Contains(string(s), " "+word+" ")
}

func (s wordSet) hasAny(words []string) bool { return slices.ContainsFunc(words, s.has) }
