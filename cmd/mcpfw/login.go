package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/listing"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/login"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

func loginCommand() *cli.Command {
	return &cli.Command{
		Name:      "login",
		Usage:     "sign in to a server that has `oauth: {flow: user}`",
		ArgsUsage: "SERVER [DIR]",
		Description: "Opens the server's sign-in in your browser, and keeps the tokens encrypted in the state.\n" +
			"`pin`, `init` and `serve --stdio` use and refresh them; a gateway that runs needs no restart.\n" +
			"Run it again to change the account, or when the server asks for more scopes.",
		Flags: append(signInFlags(),
			&cli.BoolFlag{Name: "no-browser", Usage: "only print the address, and take the final one pasted, as over SSH"},
			&cli.StringFlag{
				Name: "redirect-uri", DefaultText: login.RedirectURI("SERVER"),
				Usage: "have the browser sent back to `URI`, on this machine",
			},
			&cli.GenericFlag{
				Name: "timeout", Value: new(durationValue(operator.SignInLifetime)), Usage: "give up after `DURATION`",
			},
			&cli.BoolFlag{Name: "status", Usage: "list the state's sign-ins, or those to SERVER, and sign in to nothing"},
			formatFlag(),
		),
		Action: runLogin,
	}
}

// signInFlags are those that login and logout share.
func signInFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "bundle", TakesFile: true, Usage: "find the server in the bundle in `FILE`, in place of DIR"},
		stateFlag(), tokenKeyFlag(), envFileFlag(),
	}
}

func runLogin(c *cli.Context) error {
	if c.Bool("status") {
		return withLogins(c, listSignIns)
	}
	// The browser is chosen first, so that it neither comes from --env-file nor gets that file's secrets.
	person := &login.Terminal{In: c.App.Reader, Out: c.App.ErrWriter}
	if !c.Bool("no-browser") {
		person.Browser = login.Browser(os.Environ())
	}
	timeout := durationOf(c, "timeout")
	if timeout == 0 || timeout > operator.SignInLifetime {
		return usagef(c, "--timeout must be more than 0, and %dm at most", operator.SignInLifetime/time.Minute)
	}
	target, err := signInTarget(c)
	if err != nil {
		return err
	}
	return withLogins(c, func(c *cli.Context, logins *operator.Logins) error {
		ctx, stop := untilInterrupted(c.Context)
		defer stop()
		signIn, err := person.SignIn(ctx, logins, login.Job{
			Name: target.name, Server: target.server, RedirectURI: c.String("redirect-uri"), Timeout: timeout,
			Upstream: operator.ServerOptions{Version: buildVersion()},
		})
		if err != nil {
			return fmt.Errorf("server %s: %w", target.name, err)
		}
		if wantsJSON(c) {
			return printJSON(c.App.Writer, signIn)
		}
		sayTo(c.App.Writer)("%s", login.Describe(signIn))
		if target.lacksPins() {
			sayTo(c.App.ErrWriter)("Next, pin its tools: %s", commandLine(c, "pin", target.path, "--server", target.name))
		}
		return nil
	})
}

func listSignIns(c *cli.Context, logins *operator.Logins) error {
	if c.NArg() > 1 {
		return usagef(c, "--status reads no policy: unexpected argument %q", c.Args().Get(1))
	}
	all, err := logins.All(c.Context)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(s operator.SignIn) bool { return c.Args().Present() && s.Server != c.Args().First() })
	slices.SortStableFunc(all, func(a, b operator.SignIn) int { return cmp.Compare(a.Server, b.Server) })
	if !wantsJSON(c) {
		return listing.New(c.App.Writer).SignIns(all)
	}
	type entry struct {
		Subject string `json:"subject,omitempty"`
		operator.SignIn
	}
	entries := make([]entry, len(all))
	for i, s := range all {
		entries[i] = entry{s.Owner.Subject(), s}
	}
	return printJSON(c.App.Writer, entries)
}

// A namedServer is the server that login or logout was given.
type namedServer struct {
	name   string
	server lang.Server
	path   string // of its policy's directory or bundle
}

// signInTarget finds the server of `SERVER [DIR]`. Of a directory it reads only the servers, which need no pins.
func signInTarget(c *cli.Context) (s namedServer, err error) {
	switch s.name, s.path = c.Args().First(), cmp.Or(c.Args().Get(1), c.String("bundle")); {
	case s.name == "":
		return s, usagef(c, "missing SERVER; `mcpfw login --status` lists the sign-ins")
	case c.NArg() > 2:
		return s, usagef(c, "unexpected argument %q", c.Args().Get(2))
	case c.NArg() == 2 && c.IsSet("bundle"):
		return s, usagef(c, "give --bundle or a directory, not both")
	case s.path == "":
		s.path = policyHere()
	}
	servers, err := serversAt(s.path)
	if err != nil {
		return s, err
	}
	var found bool
	switch s.server, found = servers[s.name]; {
	case !found:
		return s, fmt.Errorf("the policy in %s has no server %q%s", s.path, s.name,
			spell.Hint(s.name, slices.Sorted(maps.Keys(servers))))
	case s.server.URL == "":
		return s, fmt.Errorf("server %s is started by `command`, and only one with a `url` has a sign-in\n"+
			"  hint: give it its credentials in `env`", s.name)
	case s.server.OAuth == nil:
		return s, fmt.Errorf("server %s has no `oauth`\n  hint: if it wants a sign-in, add `oauth: {flow: user}` to it", s.name)
	case !s.server.UsesFlow(lang.UserSignIn):
		return s, fmt.Errorf("server %s needs no sign-in: the gateway gets its tokens from its `token_url`\n"+
			"  hint: to have each person sign in, give it `oauth: {flow: user}`", s.name)
	}
	return s, nil
}

func serversAt(path string) (map[string]lang.Server, error) {
	if isDir(path) {
		return compiler.Servers(path)
	}
	policy, err := loadPolicy(path)
	if err != nil {
		return nil, err
	}
	return policy.Bundle.Document.Servers, nil
}

func (s namedServer) lacksPins() bool {
	if !isDir(s.path) || !s.server.Pinned {
		return false
	}
	lock, err := lockfile.Load(filepath.Join(s.path, lockfile.Name))
	return err == nil && len(lock.Servers[s.name].Tools) == 0
}
