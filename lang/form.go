package lang

import (
	"iter"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// A Form is the way in which a server lists its tools to one kind of client.
type Form string

// The forms.
const (
	DefaultForm     Form = "default"      // the client has every capability of the protocol, and no MCP Apps
	AppsForm        Form = "apps"         // it also declares the extension MCP Apps
	MinimalForm     Form = "minimal"      // it declares nothing
	MinimalAppsForm Form = "minimal-apps" // it declares only MCP Apps
)

// AllForms lists every form, the default first.
func AllForms() []Form { return append([]Form{DefaultForm}, OtherForms()...) }

// OtherForms lists every form but the default.
func OtherForms() []Form { return []Form{AppsForm, MinimalForm, MinimalAppsForm} }

// HasApps reports whether the form is for a client that declares MCP Apps.
func (f Form) HasApps() bool { return f == AppsForm || f == MinimalAppsForm }

// IsMinimal reports whether the form is for a client with none of the protocol's own capabilities.
func (f Form) IsMinimal() bool { return f == MinimalForm || f == MinimalAppsForm }

// Definitions yields each of a tool's pinned definitions, the default form's first.
func (t Tool) Definitions() iter.Seq2[Form, *jsonval.Value] {
	return func(yield func(Form, *jsonval.Value) bool) {
		if !t.OnlyInForms && !yield(DefaultForm, t.Definition) {
			return
		}
		for _, form := range OtherForms() {
			if definition := t.Forms[form]; definition != nil && !yield(form, definition) {
				return
			}
		}
	}
}

// HashDefinitions identifies a tool with all its forms. For a tool with only the default form, it is its [ToolHash].
func (t Tool) HashDefinitions() string {
	if len(t.Forms) == 0 {
		return ToolHash(t.Definition)
	}
	var all []*jsonval.Value // A list cannot have the hash of any one definition, which is an object.
	for form, definition := range t.Definitions() {
		all = append(all, jsonval.NewString(string(form)), definition)
	}
	return ToolHash(jsonval.NewArray(all...))
}

// HasForm reports whether a definition is pinned for a form, in any of the server's tools.
func (s Server) HasForm(form Form) bool {
	for _, tool := range s.Tools {
		if tool.Forms[form] != nil {
			return true
		}
	}
	return false
}

// ReadOnlyHints reports whether every form of the tool has `readOnlyHint: true`, and whether some form has.
func (t Tool) ReadOnlyHints() (every, some bool) {
	every = true
	for _, definition := range t.Definitions() {
		hint := definition.GetPath("annotations", "readOnlyHint").True()
		every, some = every && hint, some || hint
	}
	return every, some
}

// InputSchemaOf returns the schema of a tool's arguments as its server wrote it, which may need repair. It is JSON's null
// if the server gave none, and nil for no definition.
func InputSchemaOf(definition *jsonval.Value) *jsonval.Value {
	if schema := definition.Get("inputSchema"); schema != nil || definition == nil {
		return schema
	}
	return jsonval.NewNull()
}

// InputSchemas returns the distinct schemas that the tool's forms have for its arguments.
func (t Tool) InputSchemas() (schemas []*jsonval.Value) {
	for _, definition := range t.Definitions() {
		if schema := InputSchemaOf(definition); !slices.ContainsFunc(schemas, schema.Equal) {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

// InputSchema returns the schema of the tool's arguments. If its forms have several, it accepts what any of them does,
// so that whatever is proved of it covers every client.
func (t Tool) InputSchema() *jsonval.Value {
	if len(t.Forms) == 0 {
		return InputSchemaOf(t.Definition)
	}
	schemas := t.InputSchemas()
	if len(schemas) == 1 {
		return schemas[0]
	}
	return toolschema.AnyOf(schemas)
}

// MayBeReadOnly returns the sorted names of the tools that are read-only in only some of their forms.
func (d *Document) MayBeReadOnly() (names []string) {
	for server, s := range d.Servers {
		for name, tool := range s.Tools {
			if tool.MayBeReadOnly {
				names = append(names, server+"."+name)
			}
		}
	}
	slices.Sort(names)
	return names
}
