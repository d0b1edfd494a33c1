package link

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// clients matches stored sign-ins with the policy's servers. A sign-in belongs to an address, whose name may have changed.
type clients struct {
	byName map[string]*signin.Client
	broken map[string]error // why a server has no client, as for a variable that is not set
	opened []*upstream.Server
}

// openClients includes disabled servers, so that their tokens can be revoked. It contacts none.
func (r *Registry) openClients() clients {
	c := clients{byName: map[string]*signin.Client{}, broken: map[string]error{}}
	for name, declared := range r.Servers() {
		if !declared.UsesFlow(lang.UserSignIn) {
			continue
		}
		server := upstream.New(name, declared, r.Upstream)
		c.opened = append(c.opened, server)
		if client, err := server.OAuth(); err != nil {
			c.broken[name] = err
		} else {
			c.byName[name] = client
		}
	}
	return c
}

func (c clients) close() {
	for _, server := range c.opened {
		server.Close()
	}
}

// describe also returns the client of the sign-in's server. If there is none, Ended says why.
func (c clients) describe(s signin.SignIn) (SignIn, *signin.Client) {
	shown := SignIn{s.Owner.Subject(), s.Server, s.Issuer, s.Scopes, s.Since.UTC(), s.Until.UTC(), s.Ended}
	if c.serves(s.Server, s) {
		return shown, c.byName[s.Server]
	}
	for _, name := range slices.Sorted(maps.Keys(c.byName)) {
		if c.serves(name, s) {
			shown.Server = name
			return shown, c.byName[name]
		}
	}
	shown.Ended = "no server of the policy has its address and client"
	if err := c.broken[s.Server]; err != nil {
		shown.Ended = signin.Reason("its server cannot be used: " + err.Error())
	}
	return shown, nil
}

func (c clients) serves(name string, s signin.SignIn) bool {
	return c.byName[name] != nil && c.byName[name].Key() == s.Key
}

// fits reports whether a sign-in is listed under a server's name, or is used for that server. "" fits all.
func (c clients) fits(server string, s signin.SignIn) bool {
	shown, _ := c.describe(s)
	return server == "" || shown.Server == server || c.serves(server, s)
}
