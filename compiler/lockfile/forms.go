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
		return slices.ContainsFunc(allForms()[:slices.Index(allForms(), form)], func(earlier lang.Form) bool {
			return tooldef.Compare(s.InForm(earlier)[name], definition) == tooldef.Same
		})
	})
	s.setForm(form, listed.Tools)
	return nil
}

func (s *Server) setForm(form lang.Form, tools map[string]*jsonval.Value) {
	forms := map[lang.Form]map[string]*jsonval.Value{}
	maps.Copy(forms, s.Forms)
	forms[form] = tools
	if len(tools) == 0 {
		delete(forms, form)
	}
	s.Forms = forms
}

func allForms() []lang.Form { return append([]lang.Form{lang.DefaultForm}, lang.OtherForms()...) }

// InForm returns the definitions that are pinned for a form, by name.
func (s *Server) InForm(form lang.Form) map[string]*jsonval.Value {
	if form == lang.DefaultForm {
		return s.Tools
	}
	return s.Forms[form]
}

// Names returns the sorted names of the tools in all forms.
func (s *Server) Names() (names []string) {
	for _, form := range allForms() {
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
	for _, form := range allForms() {
		tools, pinned := s.InForm(form), old.InForm(form)
		for name, definition := range tools {
			// Text that may change at any time is no reason for a new form of a tool that is pinned already.
			if pinned[name] == nil && old.Tools[name] != nil && form != lang.DefaultForm &&
				tooldef.Compare(s.Tools[name], definition) <= tolerated(name) {
				delete(tools, name)
				s.setForm(form, tools)
				continue
			}
			difference := tooldef.Compare(pinned[name], definition)
			if difference > tolerated(name) {
				continue
			}
			tools[name] = pinned[name]
			if difference == tooldef.TextOnly {
				reworded = append(reworded, name)
			}
		}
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
