package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// logoutSubject is `logout --subject`.
func logoutSubject(c *cli.Context) error {
	subject, args := strings.TrimSpace(c.String("subject")), c.Args().Slice()
	var server, dir string
	if !c.Bool("all") && len(args) > 0 {
		server, args = args[0], args[1:]
	}
	if len(args) > 0 {
		dir = args[0]
	}
	policy := cmp.Or(dir, c.String("bundle"))
	gateway, err := remoteOf(c)
	switch {
	case subject == "":
		return usagef(c, "name whom to sign out with --subject; `mcpfw login --status` and the console list the subjects")
	case err != nil:
		return err
	case server == "" && !c.Bool("all"):
		return usagef(c, "missing SERVER; to end all of the subject's sign-ins, give --all")
	case len(args) > 1:
		return usagef(c, "unexpected argument %q", args[1])
	case c.IsSet("lost-key"):
		return usagef(c, "give --lost-key or --subject, not both")
	case dir != "" && c.IsSet("bundle"):
		return usagef(c, "give --bundle or a directory, not both")
	case gateway != nil && c.Bool("forget"):
		return usagef(c, "give --forget or --url, not both")
	case policy != "" && (gateway != nil || c.Bool("forget")):
		return usagef(c, "unexpected argument %q: --url and --forget read no policy, and --all takes no SERVER", policy)
	case gateway != nil:
		removed, err := gateway.SignOut(c.Context, subject, server)
		return reportRemovals(c, subject, server, removed, err)
	}
	var servers map[string]lang.Server
	if !c.Bool("forget") {
		servers, err = serversAt(cmp.Or(policy, policyHere()))
	}
	if err != nil {
		return fmt.Errorf("%w\n  hint: revoking needs the gateway's policy; use --url, or --forget to only delete", err)
	}
	return withLogins(c, func(c *cli.Context, logins *operator.Logins) error {
		options := operator.ServerOptions{Version: buildVersion()}
		removed, err := logins.SignOutSubject(c.Context, subject, server, servers, options)
		return reportRemovals(c, subject, server, removed, err)
	})
}

// reportRemovals fails if there were none, so that a misspelt subject does not pass for one who is signed out.
func reportRemovals(c *cli.Context, subject, server string, removed []operator.Removal, err error) error {
	say := sayTo(c.App.Writer)
	for _, r := range removed {
		if r.NotRevoked == "" {
			say("Signed %s out of %s.", r.Subject, r.Server)
		} else {
			say("Signed %s out of %s, but its tokens were not revoked: %s.", r.Subject, r.Server, r.NotRevoked)
		}
	}
	if err == nil && len(removed) == 0 {
		return fmt.Errorf("the subject %q has no sign-in to %s; `mcpfw login --status` and the console list them",
			subject, cmp.Or(server, "any server"))
	}
	return err
}
