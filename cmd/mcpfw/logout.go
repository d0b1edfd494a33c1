package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/operator"
)

func logoutCommand() *cli.Command {
	return &cli.Command{
		Name:      "logout",
		Usage:     "end a sign-in of `mcpfw login`, or a subject's on a shared gateway",
		ArgsUsage: "SERVER [DIR]",
		Description: "Deletes the tokens, and asks the provider to revoke them. " +
			"Gateways that run stop using them at once.",
		Flags: append(slices.Concat(signInFlags(), remoteFlags()),
			&cli.StringFlag{Name: "subject", Usage: "end the sign-in that `SUBJECT` has made on a shared gateway"},
			&cli.BoolFlag{Name: "all", Usage: "with --subject and no SERVER, end all of the subject's sign-ins"},
			&cli.BoolFlag{
				Name:  "forget",
				Usage: "read no policy, and only delete the sign-ins that have SERVER as their name or address",
			},
			&cli.StringFlag{
				Name:  "lost-key",
				Usage: "in place of a SERVER's, delete everyone's sign-ins that need the token key `ID`, which is lost",
			},
		),
		Action: runLogout,
	}
}

func runLogout(c *cli.Context) error {
	switch {
	case slices.ContainsFunc([]string{"subject", "all", "url", "operator-token"}, c.IsSet):
		return logoutSubject(c)
	case c.IsSet("lost-key"):
		return withLogins(c, forgetLostKey)
	case c.Bool("forget"):
		return withLogins(c, forgetSignIns)
	}
	target, err := signInTarget(c)
	if err != nil && c.Args().Present() {
		return fmt.Errorf("%w\n  hint: to delete a sign-in without its policy, add --forget", err)
	} else if err != nil {
		return err
	}
	return withLogins(c, func(c *cli.Context, logins *operator.Logins) error {
		if err := signOut(c, logins, target); err != nil {
			return fmt.Errorf("server %s: %w", target.name, err)
		}
		return nil
	})
}

func signOut(c *cli.Context, logins *operator.Logins, target namedServer) error {
	login, err := logins.To(target.name, target.server, operator.ServerOptions{Version: buildVersion()})
	if err != nil {
		return err
	}
	out, err := login.SignOut(c.Context)
	switch say := sayTo(c.App.Writer); {
	case err != nil:
		return err
	case !out.Found:
		say("You were not signed in to %s.", target.name)
	case out.Revoked:
		say("Signed out of %s, and its provider has revoked the sign-in.", target.name)
	case out.Failure != nil:
		say("Signed out of %s, but its tokens were not revoked: %v", target.name, out.Failure)
		say(revokeByHand)
	default:
		say("Signed out of %s. No token was revoked. %s", target.name, revokeByHand)
	}
	// The server's `url` may have been edited since a sign-in.
	all, err := logins.All(c.Context)
	for _, s := range slices.DeleteFunc(all, func(s operator.SignIn) bool { return s.Owner.Subject() != "" }) {
		if s.Server == target.name {
			sayTo(c.App.ErrWriter)("Another sign-in of that name stays, with other settings. To delete it: %s",
				commandLine(c, "logout", "--forget", s.Address))
		}
	}
	return err
}

const revokeByHand = "Your account at the provider may still list mcpfw's access, and can end it."

func forgetSignIns(c *cli.Context, logins *operator.Logins) error {
	name, err := operand(c, "")
	if err != nil {
		return err
	}
	forgotten, err := logins.Forget(c.Context, name)
	if err != nil {
		return err
	}
	if len(forgotten) == 0 {
		return fmt.Errorf("no sign-in has the name or address %q; `mcpfw login --status` lists them", name)
	}
	for _, s := range forgotten {
		sayTo(c.App.Writer)("Deleted the sign-in to %s at %s.", s.Server, s.Address)
	}
	sayTo(c.App.Writer)(revokeByHand)
	return nil
}

func forgetLostKey(c *cli.Context, logins *operator.Logins) error {
	if err := noOperands(c); err != nil {
		return err
	}
	count, err := logins.ForgetKey(c.Context, c.String("lost-key"))
	if err != nil {
		return err
	}
	if count == 0 {
		return fmt.Errorf("nothing in this state needs the key %q", c.String("lost-key"))
	}
	sayTo(c.App.Writer)("Records deleted: %d. Their owners can sign in again.", count)
	return nil
}
