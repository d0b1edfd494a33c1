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
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// Job says what to pin.
type Job struct {
	Servers  map[string]lang.Server // every server that the policy declares
	Lock     string                 // the lock file's path
	Only     []string               // the servers to pin; the default is every enabled server without `pinned: false`
	From     string                 // a file with a saved tools/list result, to read instead of the live server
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
	Name     string `json:"name"`
	Revision string `json:"revision,omitempty"` // the protocol revision; empty for a saved list
	Tools    int    `json:"tools"`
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
	pins, errs := make([]lockfile.Server, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error {
			result.Servers[i], pins[i], errs[i] = job.fetchPins(ctx, name, old.Servers[name])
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
		next.Servers[name] = pins[i]
		for _, tool := range slices.Sorted(maps.Keys(pins[i].Tools)) {
			result.Warnings = append(result.Warnings, SchemaWarnings(name, tool, pins[i].Tools[tool])...)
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
	}
	return names, nil
}

func (job Job) fetchPins(ctx context.Context, name string, old lockfile.Server) (Listing, lockfile.Server, error) {
	var catalog *operator.ServerCatalog
	var err error
	if job.From != "" {
		catalog, err = readCatalog(job.From, old.Instructions)
	} else {
		catalog, err = operator.ListTools(ctx, name, job.Servers[name], job.Upstream)
	}
	if err != nil {
		return Listing{}, lockfile.Server{}, err
	}
	pinned, err := lockfile.NewServer(catalog.Instructions, catalog.Tools)
	return Listing{Name: name, Revision: catalog.Revision, Tools: len(pinned.Tools)}, pinned, err
}
