package starter

import (
	"context"
	"fmt"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/clientconfig"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/login"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// offersSignIn reports whether a server has refused to list its tools because it needs `flow: user`.
func (s *Starter) offersSignIn(ctx context.Context, server *clientconfig.Server, listErr error) bool {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	return operator.OffersSignIn(ctx, server.Name, s.Config.Startable(server), s.upstream(), listErr)
}

// pinWithSignIns pins the servers with `flow: user`, one at a time. One that is left without a sign-in is pinned with no
// tools: the policy is then valid and allows none, and `login` and `pin` finish the job with no edit.
func (s *Starter) pinWithSignIns(ctx context.Context, lock *lockfile.File) {
	for i := range s.Config.Servers {
		server := &s.Config.Servers[i]
		if server.Disabled || !server.UsesFlow(lang.UserSignIn) || ctx.Err() != nil {
			continue
		}
		pins, awaits, err := s.fetchSignedIn(ctx, server)
		switch {
		case awaits:
			lock.Servers[server.Name] = lockfile.Server{}
			s.AwaitSignIn = append(s.AwaitSignIn, server.Name)
			if err != nil {
				s.Config.Notes = append(s.Config.Notes, server.Name+": "+s.Config.Redact(err.Error()))
			}
		case err != nil:
			server.Disabled, server.Reason = true, s.Config.Redact(err.Error())
		default:
			lock.Servers[server.Name] = pins
		}
	}
}

// fetchSignedIn uses the sign-in that there is, or offers one. It reports whether the server still awaits one.
func (s *Starter) fetchSignedIn(ctx context.Context, server *clientconfig.Server) (
	pins lockfile.Server, awaits bool, err error,
) {
	logins, err := s.OpenLogins()
	if err != nil {
		return pins, true, err
	}
	defer logins.Close()
	pins, err = s.fetchPins(ctx, server, logins.Use(s.upstream()))
	if !operator.NeedsLogin(err) {
		return pins, operator.LacksKey(err), err
	}
	if s.Terminal == nil || !s.Terminal.Confirm(ctx, server.Name+" wants a sign-in. Sign in now?") {
		return pins, true, nil
	}
	signIn, err := s.Terminal.SignIn(ctx, logins, login.Job{
		Name: server.Name, Server: s.Config.Startable(server), Timeout: operator.SignInLifetime, Upstream: s.upstream(),
	})
	if err != nil {
		s.Terminal.Say(fmt.Sprintf("Not signed in to %s: %s", server.Name, s.Config.Redact(err.Error())))
		return pins, true, nil
	}
	s.Terminal.Say(login.Describe(signIn))
	pins, err = s.fetchPins(ctx, server, logins.Use(s.upstream()))
	return pins, operator.NeedsLogin(err), err
}
