package pin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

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

// A Source is a server to pin.
type Source struct {
	Name    string
	Server  lang.Server
	Options operator.ServerOptions
	Old     lockfile.Server // its pins so far, if any
	Limit   time.Duration   // for each listing as a whole; without it, only the server's timeout applies
}

// Fetch lists the server's tools once for each kind of client.
func (s Source) Fetch(ctx context.Context) (Fetched, error) {
	live := operator.NewServer(s.Name, s.Server, s.Options)
	defer live.Close()
	f := fetcher{Source: s}
	f.list = func(form lang.Form) (*operator.ServerCatalog, error) {
		if s.Limit == 0 {
			return live.List(ctx, form)
		}
		ctx, cancel := context.WithTimeout(ctx, s.Limit)
		defer cancel()
		return live.List(ctx, form)
	}
	err := f.run()
	return f.Fetched, cmp.Or(err, context.Cause(ctx)) // An interruption must not pass for a server's refusal of a form.
}

// A fetcher connects once at a time, since a server may lock a file or a port.
type fetcher struct {
	Fetched
	Source
	list func(lang.Form) (*operator.ServerCatalog, error)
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
	case f.Old.Forms[form] != nil:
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
		case unstable == tooldef.TextOnly && !tooldef.KeepsText(f.Name, f.Server, tool):
			f.warn(tool, "its text differs from one listing to the next, so the gateway will hide it; "+
				"add it to the server's `keep_pinned_text`")
		}
		for form, tools := range f.Pins.Forms {
			if f.Old.Forms[form][tool] == nil && tooldef.Compare(first, tools[tool]) <= unstable {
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
	f.Warnings = append(f.Warnings, Warning{Server: f.Name, Tool: tool, Message: message})
}
