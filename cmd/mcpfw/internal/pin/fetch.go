package pin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/tooldef"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// Fetched is what a server offers now.
type Fetched struct {
	Pins     lockfile.Server
	Revision string // empty for a saved list
	Warnings []Warning
}

// Fetch lists a server's tools once for each kind of client. `old` has its pins so far, if any.
func Fetch(ctx context.Context, name string, server lang.Server, o operator.ServerOptions, old lockfile.Server) (
	Fetched, error,
) {
	live := operator.NewServer(name, server, o)
	defer live.Close()
	f := fetcher{name: name, server: server, old: old}
	f.list = func(form lang.Form) (*operator.ServerCatalog, error) { return live.List(ctx, form) }
	err := f.run()
	return f.Fetched, err
}

// A fetcher connects once at a time, since a server may lock a file or a port.
type fetcher struct {
	Fetched
	name   string
	server lang.Server
	old    lockfile.Server
	list   func(lang.Form) (*operator.ServerCatalog, error)
}

func (f *fetcher) run() error {
	catalog, err := f.list(lang.DefaultForm)
	if err != nil {
		return err
	}
	f.Revision = catalog.Revision
	f.Pins, err = lockfile.NewServer(catalog.Instructions, catalog.Tools)
	if err != nil {
		return err
	}
	for _, form := range lang.OtherForms() {
		// Only a server that looks at both MCP Apps and the other capabilities can have a fourth form.
		if form == lang.MinimalAppsForm && (f.Pins.Forms[lang.AppsForm] == nil || f.Pins.Forms[lang.MinimalForm] == nil) {
			continue
		}
		if err := f.addForm(form); err != nil {
			return err
		}
	}
	if len(f.Pins.Forms) == 0 {
		return nil
	}
	return f.dropUnstableForms()
}

// addForm fails only for a form that is pinned. A server may well refuse a kind of client.
func (f *fetcher) addForm(form lang.Form) error {
	catalog, err := f.list(form)
	if err == nil {
		err = f.Pins.AddForm(form, catalog.Tools)
	}
	switch {
	case err == nil:
	case f.old.Forms[form] != nil:
		return fmt.Errorf("for %s: %w", lockfile.DescribeClient(form), err)
	default:
		f.warn("", fmt.Sprintf("nothing is pinned for %s: %v", lockfile.DescribeClient(form), err))
	}
	return nil
}

// dropUnstableForms lists the default form again. A tool that differs from itself, as by a count in its description,
// only seemed to differ by the client.
func (f *fetcher) dropUnstableForms() error {
	catalog, err := f.list(lang.DefaultForm)
	if err != nil {
		return err
	}
	again, err := lockfile.NewServer("", catalog.Tools)
	if err != nil {
		return err
	}
	for _, tool := range slices.Sorted(maps.Keys(f.Pins.Tools)) {
		first := f.Pins.Tools[tool]
		unstable := tooldef.Compare(first, again.Tools[tool])
		switch {
		case unstable == tooldef.Changed:
			f.warn(tool, "its definition differs from one listing to the next, so the gateway will hide it")
		case unstable == tooldef.TextOnly && !tooldef.KeepsText(f.name, f.server, tool):
			f.warn(tool, "its text differs from one listing to the next, so the gateway will hide it; "+
				"add it to the server's `keep_pinned_text`")
		}
		for form, tools := range f.Pins.Forms {
			if f.old.Forms[form][tool] == nil && tooldef.Compare(first, tools[tool]) <= unstable {
				delete(tools, tool)
			}
			if len(tools) == 0 {
				delete(f.Pins.Forms, form)
			}
		}
	}
	return nil
}

func (f *fetcher) warn(tool, message string) {
	f.Warnings = append(f.Warnings, Warning{Server: f.name, Tool: tool, Message: message})
}
