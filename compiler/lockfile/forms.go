package lockfile

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/tooldef"
)

// AddForm validates the tools that the server lists to another kind of client. It keeps those whose definitions no
// earlier form has, in place of what the form had.
func (s *Server) AddForm(form lang.Form, tools []*jsonval.Value) error {
	listed, err := NewServer("", tools)
	if err != nil {
		return err
	}
	maps.DeleteFunc(listed.Tools, func(name string, definition *jsonval.Value) bool {
		return s.repeats(form, name, definition, tooldef.Same)
	})
	s.setForm(form, listed.Tools)
	return nil
}

// repeats reports whether an earlier form has a definition of the tool that differs from this one by at most so much.
func (s *Server) repeats(form lang.Form, tool string, definition *jsonval.Value, tolerated tooldef.Difference) bool {
	all := lang.AllForms()
	return slices.ContainsFunc(all[:slices.Index(all, form)], func(earlier lang.Form) bool {
		return tooldef.Compare(s.InForm(earlier)[tool], definition) <= tolerated
	})
}

// DropRepeats removes each definition that differs from an earlier form's by at most what `tolerated` returns for it.
func (s *Server) DropRepeats(tolerated func(form lang.Form, tool string) tooldef.Difference) {
	for _, form := range lang.OtherForms() {
		tools := maps.Clone(s.Forms[form])
		maps.DeleteFunc(tools, func(name string, definition *jsonval.Value) bool {
			return s.repeats(form, name, definition, tolerated(form, name))
		})
		s.setForm(form, tools)
	}
}

func (s *Server) setForm(form lang.Form, tools map[string]*jsonval.Value) {
	if form == lang.DefaultForm {
		s.Tools = tools
		return
	}
	forms := map[lang.Form]map[string]*jsonval.Value{}
	maps.Copy(forms, s.Forms)
	forms[form] = tools
	if len(tools) == 0 {
		delete(forms, form)
	}
	s.Forms = forms
}

// InForm returns the definitions that are pinned for a form, by name.
func (s *Server) InForm(form lang.Form) map[string]*jsonval.Value {
	if form == lang.DefaultForm {
		return s.Tools
	}
	return s.Forms[form]
}

// Names returns the sorted names of the tools in all forms.
func (s *Server) Names() (names []string) {
	for _, form := range lang.AllForms() {
		names = slices.AppendSeq(names, maps.Keys(s.InForm(form)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Tool returns a tool's definitions as a bundle has them, without its hash and its read-only status.
func (s *Server) Tool(name string) lang.Tool {
	tool := lang.Tool{Definition: s.Tools[name]}
	for _, form := range lang.OtherForms() {
		definition := s.Forms[form][name]
		if definition == nil {
			continue
		}
		if tool.Forms == nil {
			tool.Forms = map[lang.Form]*jsonval.Value{}
		}
		tool.Forms[form] = definition
		if tool.Definition == nil {
			tool.Definition, tool.OnlyInForms = definition, true
		}
	}
	return tool
}

// Keep puts back each of the old definitions that differs from s's by at most what `tolerated` returns for its tool. It
// returns the sorted names of the tools whose old text it has kept in place of a new one.
func (s *Server) Keep(old Server, tolerated func(tool string) tooldef.Difference) (reworded []string) {
	for _, form := range lang.AllForms() {
		tools := map[string]*jsonval.Value{}
		for _, name := range sortedKeyUnion(s.InForm(form), old.InForm(form)) {
			now, pinned := s.InForm(form)[name], old.InForm(form)[name]
			switch difference := tooldef.Compare(pinned, now); {
			case difference <= tolerated(name):
				now = pinned
				if difference == tooldef.TextOnly {
					reworded = append(reworded, name)
				}
			// Text that may change at any time neither adds a form to a tool that is pinned, nor takes one away.
			case pinned == nil && old.Tool(name).Definition != nil && s.repeats(form, name, now, tolerated(name)):
				now = nil
			case now == nil && tolerated(name) > tooldef.Same && s.repeats(form, name, pinned, tolerated(name)):
				now = pinned
			}
			if now != nil {
				tools[name] = now
			}
		}
		s.setForm(form, tools)
	}
	slices.Sort(reworded)
	return slices.Compact(reworded)
}

// DescribeClient says which clients get a form.
func DescribeClient(form lang.Form) string {
	return map[lang.Form]string{
		lang.AppsForm:        "a client with MCP Apps",
		lang.MinimalForm:     "a client with no capabilities",
		lang.MinimalAppsForm: "a client with only MCP Apps",
	}[form]
}
