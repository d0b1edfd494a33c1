package approval

import (
	"encoding/hex"
	"strings"
	"sync"
	"weak"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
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
	name, _ := lang.SplitTool(call.Tool)
	return Scope{e.PolicyFor(call.Caller), s.serverOf(e, name)}
}

// Bind returns the key that a call has within the scope.
func (s Scope) Bind(key store.Lock) store.Lock {
	return DeriveKey(key, "scope", s.policy, string(s.server.hash[:]))
}

// bundleFacts is what the service derives from an engine's bundle, each part at its first use. It does not keep the
// bundle alive after a reload.
type bundleFacts struct {
	engine    weak.Pointer[engine.Engine]
	servers   sync.Map // from name to server
	rules     ruleset.Versions
	rulesOnce sync.Once
}

func (s *Service) factsOf(e *engine.Engine) *bundleFacts {
	f := s.facts.Load()
	if f == nil || f.engine.Value() != e {
		f = &bundleFacts{engine: weak.Make(e)}
		s.facts.Store(f)
	}
	return f
}

func (s *Service) rulesOf(e *engine.Engine) ruleset.Versions {
	f := s.factsOf(e)
	f.rulesOnce.Do(func() { f.rules = ruleset.Of(e.Document()) })
	return f.rules
}

func (s *Service) serverOf(e *engine.Engine, name string) server {
	f := s.factsOf(e)
	if known, ok := f.servers.Load(name); ok {
		return known.(server)
	}
	config, declared := e.Document().Servers[name]
	if !declared {
		return server{}
	}
	id := upstream.Identify(config)
	settings := DeriveKey(store.Lock{}, id.Settings...)
	sum := s.store.Secrets.Hash(jsonval.NewString(hex.EncodeToString(settings[:])))
	found := server{store.Lock(sum[:]), approvals.Server{Address: id.Address, Fingerprint: hex.EncodeToString(sum[:4])}}
	f.servers.Store(strings.Clone(name), found)
	return found
}
