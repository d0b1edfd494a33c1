// Package starter implements `mcpfw init`. It pins the servers imported from a client, and
// generates a first policy with tests that the policy passes.
//
// Start with [Plan], which writes no file, and then [Starter.Write].
package starter

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/clientconfig"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/login"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/pin"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// The generated files, besides the lock file.
const (
	policyFile = "policy.yaml"
	testFile   = "policy_test.yaml"
	// EnvFile contains the secrets. Its name matches the protected-paths preset, so that agents cannot read it.
	EnvFile = ".env.mcpfw"
)

// Options contains the inputs of [Plan].
type Options struct {
	Level   lang.Level
	Agents  []lang.CodingAgent   // if there are any, the policy is for their own tools too
	Config  *clientconfig.Config // Plan disables the servers that do not answer
	Timeout time.Duration        // for each server
	Version string
	// OpenLogins is called only for a server that wants a sign-in. Without a Terminal, none is offered.
	OpenLogins func() (*operator.Logins, error)
	Terminal   *login.Terminal
}

// Starter contains the files of a new policy directory in memory, until [Starter.Write] writes them.
type Starter struct {
	pinWarnings sync.Map // []pin.Warning, by server

	Options
	// Document is the compiled form of the generated files.
	Document *lang.Document
	Digest   string
	// AwaitSignIn names the servers that have no tools until the user signs in and pins them.
	AwaitSignIn []string
	files       fstest.MapFS
	offGuards   []offGuard
}

// Plan contacts each enabled server, and generates the files in memory.
func Plan(ctx context.Context, options Options) (*Starter, error) {
	s := &Starter{Options: options, files: fstest.MapFS{}}
	s.dropInvalidServers()
	lock := s.pinServers(ctx)
	s.pinWithSignIns(ctx, lock)
	if len(lock.Servers) > 0 {
		s.addFile(lockfile.Name, string(lock.Bytes()))
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("interrupted, and nothing was written: %w", err)
	}
	s.offGuards = offGuards(s.Config.Servers, lock)
	s.noteUnknownTools()
	// The rules for the servers' destinations are drafted from their pins, which only a compiled policy has.
	result, err := s.compilePolicy()
	if err == nil && len(lock.Servers) > 0 {
		result, err = s.compilePolicy()
	}
	if err != nil {
		return nil, err
	}
	tests, err := s.testText(result.Bundle)
	if err != nil {
		return nil, fmt.Errorf("write the new policy's tests: %w", err)
	}
	s.addFile(testFile, tests)
	accepted, err := s.acceptText()
	if err != nil {
		return nil, fmt.Errorf("test the new policy: %w", err)
	}
	s.addFile(testFile, tests+accepted)
	return s, nil
}

func (s *Starter) compilePolicy() (*compiler.Result, error) {
	policy, err := s.policyText()
	if err != nil {
		return nil, fmt.Errorf("write the new policy: %w", err)
	}
	s.addFile(policyFile, policy)
	result, err := compiler.CompileFS(s.files, ".")
	if err != nil {
		return nil, fmt.Errorf("compile the new policy: %w", err)
	}
	s.Document, s.Digest = result.Bundle.Document, result.Bundle.Digest
	return result, nil
}

// dropInvalidServers removes, with a note, each server that would not compile even if it were disabled.
func (s *Starter) dropInvalidServers() {
	var valid []clientconfig.Server
	for _, server := range s.Config.Servers {
		var text strings.Builder
		text.WriteString("servers:\n")
		writeServer(&text, server)
		_, err := compiler.ServersFS(fstest.MapFS{policyFile: {Data: []byte(text.String())}}, ".")
		mistakes := compiler.SourceErrors(err)
		if len(mistakes) == 0 {
			valid = append(valid, server)
			continue
		}
		// Leave out the error's position, which is in a file that the user never sees.
		s.Config.Notes = append(s.Config.Notes, fmt.Sprintf("%s was left out: %s", server.Name, mistakes[0].Message))
	}
	s.Config.Servers = valid
}

func (s *Starter) addFile(name, text string) { s.files[name] = &fstest.MapFile{Data: []byte(text)} }

const serversAtOnce = 8

func (s *Starter) pinServers(ctx context.Context) *lockfile.File {
	lock := &lockfile.File{Servers: map[string]lockfile.Server{}}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(serversAtOnce)
	for i := range s.Config.Servers {
		if server := &s.Config.Servers[i]; !server.Disabled && !server.UsesFlow(lang.UserSignIn) {
			group.Go(func() error {
				pins, err := s.fetchPins(ctx, server, s.upstream())
				if s.offersSignIn(ctx, server, err) {
					server.OAuth = &lang.OAuth{Flow: lang.UserSignIn}
					return nil
				}
				mu.Lock()
				defer mu.Unlock()
				if err != nil {
					server.Disabled, server.Reason = true, s.Config.Redact(err.Error())
				} else {
					lock.Servers[server.Name] = pins
				}
				return nil
			})
		}
	}
	_ = group.Wait() // each failure is recorded as the server's Reason
	return lock
}

func (s *Starter) upstream() operator.ServerOptions {
	return operator.ServerOptions{Lookup: s.Config.Lookup, Version: s.Version}
}

func (s *Starter) fetchPins(ctx context.Context, server *clientconfig.Server, o operator.ServerOptions) (
	lockfile.Server, error,
) {
	withTimeout := s.Config.Startable(server)
	withTimeout.Timeout = lang.Duration(s.Timeout) // npx may have to download the server first
	fetched, err := pin.Source{Name: server.Name, Server: withTimeout, Options: o, Limit: s.Timeout}.Fetch(ctx)
	s.pinWarnings.Store(server.Name, fetched.Warnings)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf(
			"it did not list its tools within %s; give it a longer `timeout`, enable it and run `mcpfw pin`",
			withTimeout.Timeout)
	}
	return fetched.Pins, err
}

// PinWarnings returns what listing a server's tools has found.
func (s *Starter) PinWarnings(server string) []pin.Warning {
	stored, _ := s.pinWarnings.Load(server)
	warnings, _ := stored.([]pin.Warning)
	return warnings
}
