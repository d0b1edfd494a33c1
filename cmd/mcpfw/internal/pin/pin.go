// Package pin updates the lock file, which records ("pins") the tool definitions of each server. Start with [Run].
package pin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/tooldef"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// Job says what to pin.
type Job struct {
	Servers  map[string]lang.Server // every server that the policy declares
	Lock     string                 // the lock file's path
	Only     []string               // the servers to pin; the default is every enabled server without `pinned: false`
	From     string                 // a file with a saved tools/list result, to read instead of the live server
	Form     lang.Form              // the form that the file has, if not the default
	NewText  bool                   // take new text for the tools in `keep_pinned_text` too
	Check    bool                   // only compare with the lock file, and write nothing
	Upstream operator.ServerOptions
	// LoginCommand returns the command that signs in to a server. Only a job that uses sign-ins needs it.
	LoginCommand func(server string) string
}

// Result lists the servers that were read, and how their tools differ from the lock file.
type Result struct {
	Servers []Listing         `json:"servers"`
	Changes []lockfile.Change `json:"changes"`
	// Warnings are about what was read, whether or not it has changed.
	Warnings []Warning `json:"warnings"`
	Lock     string    `json:"lock"`
	Written  bool      `json:"written"`
}

// Listing summarises one server's tools.
type Listing struct {
	Name     string      `json:"name"`
	Revision string      `json:"revision,omitempty"` // the protocol revision; empty for a saved list
	Tools    int         `json:"tools"`
	Forms    []lang.Form `json:"forms,omitempty"` // those that are pinned besides the default
	// KeptText lists the tools whose new text was not taken, because of `keep_pinned_text`.
	KeptText []string `json:"kept_text,omitempty"`
}

// Run lists the servers' tools and writes the lock file. It writes nothing if a server fails, if nothing has changed,
// or if job.Check is set.
func Run(ctx context.Context, job Job) (*Result, error) {
	names, err := job.serverNames()
	if err != nil {
		return nil, err
	}
	old, err := lockfile.Load(job.Lock)
	if err != nil {
		return nil, err
	}
	result := &Result{Servers: make([]Listing, len(names)), Lock: job.Lock}
	fetched, errs := make([]Fetched, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error {
			fetched[i], errs[i] = job.fetch(ctx, name, old.Servers[name])
			if errs[i] != nil {
				errs[i] = fmt.Errorf("server %s: %w", name, job.withLoginHint(name, errs[i]))
			}
			return errs[i]
		})
	}
	if err := group.Wait(); err != nil {
		if slices.Contains(errs, nil) && !job.Check {
			errs = append(errs, errors.New(
				"  hint: nothing was written; pin the others with --server NAME, or give this one `enabled: false`"))
		}
		return nil, errors.Join(errs...)
	}

	next := &lockfile.File{Servers: map[string]lockfile.Server{}}
	for name, pinned := range old.Servers {
		if job.Servers[name].Pinned || len(job.Only) > 0 || job.From != "" {
			next.Servers[name] = pinned
		}
	}
	for i, name := range names {
		pins := fetched[i].Pins
		kept := pins.Keep(old.Servers[name], func(tool string) tooldef.Difference {
			if !job.NewText && tooldef.KeepsText(name, job.Servers[name], tool) {
				return tooldef.TextOnly
			}
			return tooldef.Same
		})
		next.Servers[name], result.Warnings = pins, append(result.Warnings, fetched[i].Warnings...)
		result.Servers[i] = Listing{name, fetched[i].Revision, len(pins.Names()), slices.Sorted(maps.Keys(pins.Forms)), kept}
		for _, tool := range pins.Names() {
			result.Warnings = append(result.Warnings, SchemaWarnings(name, tool, pins.Tool(tool))...)
		}
	}
	result.Changes = lockfile.Compare(old, next)
	result.Written = len(result.Changes) > 0 && !job.Check
	if result.Written {
		return result, next.Save(job.Lock)
	}
	return result, nil
}

func (job Job) serverNames() ([]string, error) {
	declared := slices.Sorted(maps.Keys(job.Servers))
	names := slices.Compact(slices.Sorted(slices.Values(job.Only)))
	for _, name := range names {
		switch server, ok := job.Servers[name]; {
		case !ok:
			return nil, fmt.Errorf("the policy has no server %q%s", name, spell.Hint(name, declared))
		case !server.Pinned:
			return nil, fmt.Errorf("server %s says `pinned: false`; remove that line to pin it", name)
		}
	}
	if len(names) == 0 {
		names = slices.DeleteFunc(declared, func(name string) bool {
			return job.Servers[name].Disabled || !job.Servers[name].Pinned
		})
	}
	switch {
	case len(job.Servers) == 0:
		return nil, errors.New("the policy has no servers to pin; add one under `servers`")
	case job.From != "" && len(names) != 1:
		return nil, errors.New("--from holds the tools of one server; say which with --server NAME")
	case job.Form != "" && (job.From == "" || !slices.Contains(lang.OtherForms(), job.Form)):
		return nil, errors.New("--form goes with --from, and is apps, minimal or minimal-apps")
	}
	return names, nil
}

func (job Job) fetch(ctx context.Context, name string, old lockfile.Server) (Fetched, error) {
	if job.From == "" {
		return Source{Name: name, Server: job.Servers[name], Options: job.Upstream, Old: old}.Fetch(ctx)
	}
	catalog, err := readCatalog(job.From, old.Instructions)
	if err != nil {
		return Fetched{}, err
	}
	// A file has one form, so the others stay as they are.
	pins := old
	if job.Form != "" {
		err = pins.AddForm(job.Form, catalog.Tools)
	} else {
		pins, err = lockfile.NewServer(catalog.Instructions, catalog.Tools)
		pins.Forms = old.Forms
	}
	return Fetched{Pins: pins}, err
}
