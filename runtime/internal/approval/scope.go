package approval

import (
	"encoding/hex"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/ruleset"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// A Scope is the policy and the server that an approval or a grant is for. Gateways that share a state may give one
// name to different servers, so the call alone does not say.
type Scope struct {
	policy string
	server server
}

type server struct {
	hash  store.Lock // keyed, of its settings; zero if the policy has no such server
	shown approvals.Server
}

// ScopeOf returns the scope of a call under engine e.
func (s *Service) ScopeOf(e *engine.Engine, call lang.Call) Scope {
	scope := Scope{policy: e.PolicyFor(call.Caller)}
	name, _ := lang.SplitTool(call.Tool)
	if identify := s.factsOf(e).servers[name]; identify != nil {
		scope.server = identify()
	}
	return scope
}

// Bind returns the key that a call has within the scope.
func (s Scope) Bind(key store.Lock) store.Lock {
	return DeriveKey(key, "scope", s.policy, string(s.server.hash[:]))
}

// bundleFacts is what the service derives from an engine's bundle, each part at its first use.
type bundleFacts struct {
	engine  *engine.Engine
	rules   func() ruleset.Versions
	servers map[string]func() server
}

func (s *Service) factsOf(e *engine.Engine) *bundleFacts {
	if f := s.facts.Load(); f != nil && f.engine == e {
		return f
	}
	doc := e.Document()
	f := &bundleFacts{e, sync.OnceValue(func() ruleset.Versions { return ruleset.Of(doc) }), map[string]func() server{}}
	for name, config := range doc.Servers {
		f.servers[name] = sync.OnceValue(func() server {
			id := upstream.Identify(config)
			settings := DeriveKey(store.Lock{}, id.Settings...)
			sum := s.store.Secrets.Hash(settings[:])
			return server{store.Lock(sum[:]), approvals.Server{Address: id.Address, Fingerprint: hex.EncodeToString(sum[:4])}}
		})
	}
	s.facts.Store(f)
	return f
}
