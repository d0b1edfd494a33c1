package api

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
)

// A bundleSummary describes the loaded bundle. It leaves out key hashes, and how servers and providers are reached.
type bundleSummary struct {
	Bundle   string              `json:"bundle"`
	Shadow   bool                `json:"shadow"`
	Policies []namedPolicy       `json:"policies"`
	Callers  []caller            `json:"callers"`
	Egress   map[string][]string `json:"egress"`
	Costs    []lang.Cost         `json:"costs"`
	Tools    []listedTool        `json:"tools"`
	Agents   []codingAgent       `json:"agents"`
}

type codingAgent struct {
	Name  lang.CodingAgent `json:"name"`
	Tools []listedTool     `json:"tools"`
}

type namedPolicy struct {
	Name string `json:"name"`
	lang.Policy
}

type caller struct {
	Name          string      `json:"name"`
	Role          lang.Role   `json:"role"`
	Policy        string      `json:"policy,omitempty"`
	TrustedClient bool        `json:"trusted_client,omitzero"`
	Subject       string      `json:"subject,omitempty"` // of its keys
	Claims        lang.Claims `json:"claims,omitempty"`
	Priority      *int        `json:"priority,omitzero"`
}

type listedTool struct {
	Name     string `json:"name"`
	ReadOnly bool   `json:"read_only"`
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (a *API) policies(*http.Request) (bundleSummary, error) {
	e := a.Engine()
	doc := e.Document()
	out := bundleSummary{Bundle: e.Digest(), Shadow: a.Shadow, Egress: doc.Egress, Costs: doc.Costs}
	for _, name := range sortedKeys(doc.Policies) {
		policy := doc.Policies[name]
		policy.Written = lang.Written{}
		out.Policies = append(out.Policies, namedPolicy{name, policy})
	}
	for _, name := range sortedKeys(doc.Callers) {
		declared := doc.Callers[name]
		c := caller{
			Name: name, Role: declared.Role, TrustedClient: declared.TrustedClient,
			Subject: declared.KeySubject(name), Claims: declared.Claims, Priority: declared.Priority,
		}
		if c.Role == lang.Agent {
			c.Policy = e.PolicyFor(name)
		}
		out.Callers = append(out.Callers, c)
	}
	for _, server := range sortedKeys(doc.Servers) {
		tools := doc.Servers[server].Tools
		for _, name := range sortedKeys(tools) {
			out.Tools = append(out.Tools, listedTool{server + "." + name, tools[name].ReadOnly})
		}
	}
	for _, name := range doc.CodingAgents {
		agent := codingAgent{Name: name}
		tools := agenttools.Of(name)
		for _, tool := range sortedKeys(tools) {
			if !tools[tool].IsAlias() {
				agent.Tools = append(agent.Tools, listedTool{tool, doc.IsReadOnly(tool)})
			}
		}
		out.Agents = append(out.Agents, agent)
	}
	return out, nil
}

func (a *API) presets(*http.Request) ([]*jsonval.Value, error) { return a.Presets.Elems(), nil }

type serverStatus struct {
	catalog.ServerStatus
	Flow           lang.OAuthFlow `json:"flow,omitempty"`
	SignIns        *int           `json:"sign_ins,omitzero"`
	PrivateCA      bool           `json:"private_ca,omitzero"`
	InheritEnv     []string       `json:"inherit_env,omitempty"`
	KeepPinnedText []string       `json:"keep_pinned_text,omitempty"`
	Coerce         bool           `json:"coerce,omitzero"`
	Forms          []lang.Form    `json:"forms,omitempty"` // those that are pinned beside the default
}

func (a *API) servers(r *http.Request) (list []serverStatus, _ error) {
	current := a.Catalog()
	counts, _ := a.SignIns.Count(r.Context()) // The servers' health is still shown while the state is down.
	for _, status := range current.Status() {
		server := current.Pins(status.Name)
		s := serverStatus{
			ServerStatus: status, PrivateCA: server.CAFile != "", InheritEnv: server.InheritEnv,
			KeepPinnedText: server.KeepPinnedText, Coerce: server.Coerce,
			Forms: slices.DeleteFunc(lang.OtherForms(), func(form lang.Form) bool { return !server.HasForm(form) }),
		}
		if server.OAuth != nil {
			s.Flow = cmp.Or(server.OAuth.Flow, "client_credentials")
		}
		if count, known := counts[s.Name]; known {
			s.SignIns = &count
		}
		list = append(list, s)
	}
	return list, nil
}

type namedSkill struct {
	Name string `json:"name"`
	lang.Skill
}

func (a *API) skills(*http.Request) (list []namedSkill, _ error) {
	skills := a.Engine().Document().Skills
	for _, name := range sortedKeys(skills) {
		list = append(list, namedSkill{name, skills[name]})
	}
	return list, nil
}
