package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// TrustStore keeps [TrustRecord]s. The engine only reads it, and returns the records to add. If [Engine.UsesTrust], a route
// takes these steps, each with the call's identity, run and time:
//
//  1. For the user's prompt, store [Engine.PromptRecords].
//  2. Before [Engine.Match], set the call's Trusted to [Engine.LookUpTrust].
//  3. If the call goes through, store [Engine.SentRecords] with its decision. If that fails, deny the call.
//  4. Before its result is delivered, store [Engine.ResultRecords]. If that fails, less is trusted.
//
// Steps 3 and 4 take time with the size of the message, and need no lock. A database must keep only a keyed hash of each
// [Key], since a guessed value gives its key.
type TrustStore interface {
	// Has reports, for each key, whether a record with it expires after now. There may be many thousands of keys.
	Has(keys []Key, now time.Time) ([]bool, error)
}

// TrustRecord is an entry of a [TrustStore]. If its key is there already, the later expiry holds.
type TrustRecord struct {
	Key     Key
	Expires time.Time
	// Overflow is zero for a record that adds trust. A store may drop such a record at any time, and keeps
	// [MaxTrusted] for a subject if it can.
	//
	// Otherwise the record takes trust away, and must be kept until it expires. A store keeps at most [MaxSent] records with
	// the same Overflow. In place of any other it stores the key Overflow itself, for which it must always have room. A
	// subject has only a few such keys. A record whose Key is its Overflow is one of them.
	Overflow Key
	// IsPast marks a record with no Overflow that only says that a value has been trusted. Such records have a bound of their
	// own, since they last far longer than trust and would crowd it out.
	IsPast bool
}

// The bounds of a [TrustStore].
const (
	MaxTrusted = 100_000
	MaxSent    = 250_000
)

// maxAsked is how many different values of one call are looked up. Further ones are not trusted.
const maxAsked = 4096

// trustView is the entries of `trust` that some conditions go by: all of a policy's, or only those of a base.
type trustView struct {
	// id changes with the entries, so that an edit of them leaves nothing trusted that they no longer vouch for.
	id string
	// name is that of the policy which has the first entry. What must outlive an edit is kept under it.
	name         string
	bases        []string // as in [lang.Trusted]
	sources      []trustSource
	promptWithin time.Duration // 0 if prompts are not trusted
}

// trustSource is an entry for tools' results.
type trustSource struct {
	tool, exceptTool []match.ToolGlob
	readOnly         *bool
	disputed         []string
	fields           []match.ArgPath
	within           time.Duration
}

// policyTrust is a policy's `trust`, compiled.
type policyTrust struct {
	views []*trustView // the first has all of the policy's entries
}

// newPolicyTrust returns nil for a policy with no `trust`.
func newPolicyTrust(name string, policies map[string]lang.Policy) (*policyTrust, error) {
	source := policies[name]
	if len(source.Trust) == 0 {
		return nil, nil
	}
	bases := []string{""}
	t := &policyTrust{}
	for i := range source.Guards {
		for _, c := range source.Guards[i].AllConditions() {
			if c.ReadsTrust() {
				bases = append(bases, source.Guards[i].From)
			}
		}
	}
	for _, base := range sortedSet(bases) {
		owner := cmp.Or(base, name)
		entries := policies[owner].Trust
		if len(entries) == 0 {
			continue
		}
		first := cmp.Or(entries[0].From, owner)
		i := slices.IndexFunc(t.views, func(v *trustView) bool { return v.name == first })
		if i < 0 {
			view, err := newTrustView(first, entries, policies)
			if err != nil {
				return nil, fmt.Errorf("trust: %w", err)
			}
			i, t.views = len(t.views), append(t.views, view)
		}
		t.views[i].bases = append(t.views[i].bases, base)
	}
	return t, nil
}

func newTrustView(name string, entries []lang.TrustSource, policies map[string]lang.Policy) (*trustView, error) {
	view := &trustView{name: name}
	entries = slices.Clone(entries)
	for i, entry := range entries {
		entries[i].From = ""
		if entry.Prompt {
			view.promptWithin = max(view.promptWithin, time.Duration(entry.Within))
			continue
		}
		s := trustSource{
			tool: match.NewToolGlobs(entry.Tool), exceptTool: match.NewToolGlobs(entry.ExceptTool), readOnly: entry.ReadOnly,
			within: time.Duration(entry.Within),
		}
		if s.readOnly != nil {
			s.disputed = policies[cmp.Or(entry.From, name)].Written.DisputedTools
		}
		for _, field := range entry.Fields {
			path, err := match.ParseArgPath(field)
			if err != nil {
				return nil, err
			}
			s.fields = append(s.fields, path)
		}
		view.sources = append(view.sources, s)
	}
	id, err := hashOf(struct {
		Entries  []lang.TrustSource
		Disputed [][]string
	}{entries, mapSlice(view.sources, func(s trustSource) []string { return s.disputed })})
	view.id = string(id[:])
	return view, err
}

// UsesTrust reports whether the call's policy has `trust`, or any policy trusts results. If not, the methods that
// [TrustStore] lists return nothing.
func (e *Engine) UsesTrust(call lang.Call) bool { return e.sending != nil || e.trustOf(&call) != nil }

// TrustIDs returns what a policy's trusted values are kept under. After a reload, nothing is trusted under a new ID.
func (e *Engine) TrustIDs(policy string) []string {
	p := e.policies[policy]
	if p == nil || p.trust == nil {
		return nil
	}
	return mapSlice(p.trust.views, func(v *trustView) string { return v.id })
}

func (e *Engine) trustOf(call *lang.Call) *policyTrust {
	if p := e.policyOf(call); p != nil {
		return p.trust
	}
	return nil
}
