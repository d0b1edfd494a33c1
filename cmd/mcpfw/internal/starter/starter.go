// Package starter makes the first policy of a directory: it imports and pins a
// client's servers, and writes tests that the policy passes.
//
// Start with [Plan], which touches no file, and then [Starter.Write].
package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/clientconfig"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/discover"
)

// The files that a starter has, beside the lock file.
const (
	policyFile = "policy.yaml"
	testFile   = "policy_test.yaml"
	// EnvFile has a name that the preset protected-paths covers.
	EnvFile = ".env.mcpfw"
)

// Options says what to start from.
type Options struct {
	Level   lang.Level
	Config  *clientconfig.Config // its servers are disabled in place if they do not answer
	Timeout time.Duration        // for each server
	Version string
}

// Starter is a policy directory that is not written yet.
type Starter struct {
	Options
	// Document is what the files compile to.
	Document *lang.Document
	files    fstest.MapFS
}

// Plan contacts each enabled server, and makes the files.
func Plan(ctx context.Context, options Options) (*Starter, error) {
	s := &Starter{Options: options, files: fstest.MapFS{}}
	s.Config.Servers = slices.DeleteFunc(s.Config.Servers, s.invalid)
	if lock := s.pin(ctx); len(lock.Servers) > 0 {
		s.put(lockfile.Name, string(lock.Bytes()))
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("interrupted, and nothing was written: %w", err)
	}
	s.put(policyFile, s.policyText())
	result, err := compiler.CompileFS(s.files, ".")
	if err != nil {
		return nil, fmt.Errorf("compile the new policy: %w", err)
	}
	s.Document = result.Bundle.Document
	tests, err := testText(result.Bundle, s.Level)
	if err != nil {
		return nil, fmt.Errorf("write the new policy's tests: %w", err)
	}
	s.put(testFile, tests)
	return s, nil
}

// invalid notes a server that no policy could hold, not even disabled.
func (s *Starter) invalid(server clientconfig.Server) bool {
	var text strings.Builder
	text.WriteString("servers:\n")
	writeServer(&text, server)
	_, err := compiler.ServersFS(fstest.MapFS{policyFile: {Data: []byte(text.String())}}, ".")
	mistakes := compiler.Mistakes(err)
	if len(mistakes) > 0 { // its place is in no file of the user's
		s.Config.Notes = append(s.Config.Notes, fmt.Sprintf("%s was left out: %s", server.Name, mistakes[0].Message))
	}
	return len(mistakes) > 0
}

func (s *Starter) put(name, text string) { s.files[name] = &fstest.MapFile{Data: []byte(text)} }

const serversAtOnce = 8

func (s *Starter) pin(ctx context.Context) *lockfile.File {
	lock := &lockfile.File{Servers: map[string]lockfile.Server{}}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(serversAtOnce)
	for i := range s.Config.Servers {
		if server := &s.Config.Servers[i]; !server.Disabled {
			group.Go(func() error {
				pins, err := s.list(ctx, server)
				mu.Lock()
				defer mu.Unlock()
				if err != nil {
					server.Disabled, server.Reason = true, s.Config.Conceal(err.Error())
				} else {
					lock.Servers[server.Name] = pins
				}
				return nil
			})
		}
	}
	_ = group.Wait() // a failure is a server's reason
	return lock
}

func (s *Starter) list(ctx context.Context, server *clientconfig.Server) (lockfile.Server, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	patient := server.Server
	patient.Timeout = lang.Duration(s.Timeout) // npx may have to download it first
	catalog, err := discover.Tools(ctx, server.Name, patient, discover.Options{Lookup: s.Config.Lookup, Version: s.Version})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it did not list its tools within %s; give it a longer `timeout`, enable it and run `mcpfw pin`", patient.Timeout)
	}
	if err != nil {
		return lockfile.Server{}, err
	}
	return lockfile.NewServer(catalog.Instructions, catalog.Tools)
}
