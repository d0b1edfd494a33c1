package corpus

import (
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
)

// A fingerprint is a hash by which equivalent rules and targets are recognised, so that work on them is not repeated.
type fingerprint [sha256.Size]byte

func fingerprintOf[T any](v T) fingerprint {
	encoded, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // every part of a document has a JSON form, which is the bundle's
	}
	return sha256.Sum256(encoded)
}

type ruleFingerprints struct {
	exact fingerprint // equal for rules that differ only in their ID, reason, base or `nolint`
	shape fingerprint // of a permission: like exact, but also ignores the rule's tools and the operands of its clauses
}

func fingerprintRules(rules scope.Policy) map[*scope.Rule]ruleFingerprints {
	all := make(map[*scope.Rule]ruleFingerprints, len(rules))
	for _, r := range rules {
		bare := struct {
			lang.Rule
			Guard bool
		}{*r.Rule, r.Guard}
		bare.ID, bare.Reason, bare.NoLint = "", "", nil
		if !r.Guard || !r.ReadsTrust() { // a base's guard goes by the base's `trust`
			bare.From = ""
		}
		prints := ruleFingerprints{exact: fingerprintOf(bare)}
		if r.IsPermission(r.Guard) {
			bare.Tool, bare.ExceptTool, bare.Args = nil, nil, slices.Clone(bare.Args)
			for i := range bare.Args {
				bare.Args[i].Values, bare.Args[i].SQL = nil, nil
			}
			prints.shape = fingerprintOf(bare)
		}
		all[r] = prints
	}
	return all
}

func fingerprintSettings(p lang.Policy) fingerprint {
	return fingerprintOf(lang.Policy{DefaultVerdict: p.DefaultVerdict, Output: p.Output, Methods: p.Methods, Trust: p.Trust})
}

// targetFingerprint hashes everything that decides the outcome of attacks on the tool under this policy. Policies with
// equal fingerprints can share results. The parameter is the fingerprint of the target whose results carry the
// exfiltration payloads.
func (s search) targetFingerprint(source fingerprint) fingerprint {
	text := append(append(make([]byte, 0, 1024), source[:]...), s.settings[:]...)
	for _, entry := range s.accept {
		text = strconv.AppendBool(text, entry.covers(s.policy, s.tool.name))
	}
	text = strconv.AppendQuote(text, s.tool.name)
	if s.dependsOnCaller() {
		for _, agent := range s.agents[s.policy] {
			text = strconv.AppendQuote(text, agent)
		}
	}
	text = append(text, ';')
	for _, rule := range s.rules {
		exact := s.fingerprints[rule].exact
		text = append(text, exact[:]...)
	}
	return sha256.Sum256(text)
}
