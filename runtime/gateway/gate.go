package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// gateConfig returns the parts of the gate's configuration that need no store.
func (cfg *Config) gateConfig() (c auth.Config, err error) {
	c.Site, err = auth.NewSite(cfg.PublicURL, cfg.AllowedHosts, cfg.AllowedOrigins)
	if o := cfg.OIDC; err == nil && (o.Issuer != "" || len(o.Audiences)+len(o.Scopes) > 0) {
		c.Issuer, err = auth.NewIssuer(o.Issuer, o.Audiences, o.Scopes, cfg.Log)
	}
	return c, err
}

func (g *Gateway) openGate(ctx context.Context, c auth.Config) (err error) {
	if g.cfg.OperatorToken == "" {
		g.cfg.OperatorToken, err = g.store.Secrets.OperatorToken(ctx)
	} else if len(g.cfg.OperatorToken) < 16 {
		g.cfg.Log.Warn("the operator token is short enough to guess; use 16 random characters or more")
	}
	if err != nil {
		return err
	}
	c.CookieKey, err = g.store.Secrets.Get(ctx, "console")
	if err != nil {
		return err
	}
	c.SignOuts = signOuts{g.store}
	g.gate = auth.NewGate(c)
	return nil
}

const signOutNotes = "signout"

// signOuts implements [auth.SignOuts].
type signOuts struct{ store *store.Store }

func (s signOuts) Add(ctx context.Context, caller, sessionID string, until time.Time) error {
	return s.store.Notes.Put(ctx, notes.Note{Owner: caller, Kind: signOutNotes, Key: sessionID, Expires: until})
}

func (s signOuts) Has(ctx context.Context, caller, sessionID string) (bool, error) {
	_, err := s.store.Notes.Get(ctx, caller, signOutNotes, sessionID)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
