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
	"github.com/mcpfw/mcpfw/lang/jsonval"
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
	f := fetcher{Source: s, list: live.List}
	err := f.run(ctx)
	return f.Fetched, cmp.Or(err, context.Cause(ctx)) // An interruption must not pass for a server's refusal of a form.
}

// A fetcher connects once at a time, since a server may lock a file or a port.
type fetcher struct {
	Fetched
	Source
	list func(ctx context.Context, form lang.Form, revision string) (*operator.ServerCatalog, error)

	listed map[lang.Form]map[string]*jsonval.Value // all tools of each form's first listing
	// unstable has how much each tool has differed between two listings for the same kind of client.
	unstable map[string]tooldef.Difference
}

func (f *fetcher) run(ctx context.Context) (err error) {
	f.Pins, err = f.fetch(ctx, lang.DefaultForm)
	if err != nil {
		return err
	}
	f.listed = map[lang.Form]map[string]*jsonval.Value{lang.DefaultForm: f.Pins.Tools}
	f.unstable = map[string]tooldef.Difference{}
	if err := f.addForms(ctx, lang.DefaultForm, lang.AppsForm, lang.MinimalForm); err != nil {
		return err
	}
	// Only a server that looks at both MCP Apps and the other capabilities can have a fourth form.
	if f.Pins.Forms[lang.AppsForm] != nil && f.Pins.Forms[lang.MinimalForm] != nil {
		err = f.addForms(ctx, lang.AppsForm, lang.MinimalAppsForm)
	}
	f.warnOfUnstableTools()
	return err
}

func (f *fetcher) fetch(ctx context.Context, form lang.Form) (lockfile.Server, error) {
	if f.Limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.Limit)
		defer cancel()
	}
	catalog, err := f.list(ctx, form, f.Revision)
	if err != nil {
		return lockfile.Server{}, err
	}
	f.Revision = cmp.Or(f.Revision, catalog.Revision)
	return lockfile.NewServer(catalog.Instructions, catalog.Tools)
}

// addForms adds the forms that are like `base`. If any of them differs, it lists `base` again: a tool that differs from
// itself, as by a count in its description, only seemed to differ by the client.
func (f *fetcher) addForms(ctx context.Context, base lang.Form, forms ...lang.Form) error {
	for _, form := range forms {
		if err := f.addForm(ctx, form); err != nil {
			return err
		}
	}
	f.dropUnstableForms()
	if !slices.ContainsFunc(forms, func(form lang.Form) bool { return f.Pins.Forms[form] != nil }) {
		return nil
	}
	again, err := f.fetch(ctx, base)
	if err != nil {
		return err
	}
	for _, tools := range []map[string]*jsonval.Value{f.listed[base], again.Tools} {
		for tool := range tools {
			f.unstable[tool] = max(f.unstable[tool], tooldef.Compare(f.listed[base][tool], again.Tools[tool]))
		}
	}
	f.dropUnstableForms()
	return nil
}

// addForm fails only for a form that is pinned. A server may well refuse a kind of client.
func (f *fetcher) addForm(ctx context.Context, form lang.Form) error {
	listed, err := f.fetch(ctx, form)
	switch {
	case err == nil:
		f.listed[form] = listed.Tools
		return f.Pins.AddForm(form, slices.Collect(maps.Values(listed.Tools)))
	case f.Old.Forms[form] != nil:
		return fmt.Errorf("for %s: %w", lockfile.DescribeClient(form), err)
	}
	f.warn("", fmt.Sprintf("nothing is pinned for %s: %v", lockfile.DescribeClient(form), err))
	return nil
}

// dropUnstableForms leaves the definitions that are pinned already, since a person has reviewed those.
func (f *fetcher) dropUnstableForms() {
	f.Pins.DropRepeats(func(form lang.Form, tool string) tooldef.Difference {
		if f.Old.Forms[form][tool] != nil {
			return tooldef.Same
		}
		return f.unstable[tool]
	})
}

func (f *fetcher) warnOfUnstableTools() {
	for _, tool := range slices.Sorted(maps.Keys(f.unstable)) {
		switch {
		case f.unstable[tool] == tooldef.Changed:
			f.warn(tool, "its definition differs from one listing to the next, so the gateway will hide it")
		case f.unstable[tool] == tooldef.TextOnly && !tooldef.KeepsText(f.Name, f.Server, tool):
			f.warn(tool, "its text differs from one listing to the next, so the gateway will hide it; "+
				"add it to the server's `keep_pinned_text`")
		}
	}
}

func (f *fetcher) warn(tool, message string) {
	f.Warnings = append(f.Warnings, Warning{Server: f.Name, Tool: tool, Message: message})
}
