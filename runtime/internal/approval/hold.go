package approval

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// Identify returns a key for the call, and a keyed hash of its arguments. Two calls get the same key if they have the
// same caller, tool, canonical arguments and reported destination.
func (s *Service) Identify(call lang.Call) (key store.Lock, argsHash string) {
	canonical := []byte("{}")
	if call.Args.Kind() > jsonval.Null {
		canonical = call.Args.Canonical()
	}
	sum := s.store.Secrets.Hash(canonical)
	return DeriveKey(store.Lock(sum[:]), call.Caller, call.Tool, call.Destination), hex.EncodeToString(sum[:16])
}

// DeriveKey hashes a key and further parts into a new key.
func DeriveKey(key store.Lock, parts ...string) store.Lock {
	text := append(make([]byte, 0, 128), key[:]...)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return store.Lock(sum[:])
}

// Draft returns a pending approval for a held call. It scans the arguments, so prefer to call it outside a transaction.
func (s *Service) Draft(e *engine.Engine, call lang.Call, out engine.Outcome) approvals.Approval {
	a := approvals.Approval{
		ID: "apr_" + strings.ToLower(rand.Text()[:20]), Created: call.At, Expires: call.At.Add(PendingTTL),
		Caller: call.Caller, Run: call.Run, Surface: call.Surface, Tool: call.Tool, Skill: call.Skill,
		Details: MaskedDetails(call, out), Policy: out.Policy, Rule: out.Rule, Reason: out.Reason, Approvers: out.Approvers,
		State: approvals.Pending, Terms: approvals.Terms{TTL: lang.Duration(s.ttl), RuleDigests: map[string]string{}},
	}
	rules := s.engineRules(e)
	for _, id := range out.HoldingRules {
		id = out.Policy + "/" + id
		a.Terms.RuleDigests[id] = rules[id].Digest
	}
	return a
}

// MaskedDetails returns the call as the tool would get it, with secrets masked.
func MaskedDetails(call lang.Call, out engine.Outcome) approvals.Details {
	args, inputs := detect.Mask(cmp.Or(out.Args, call.Args)), detect.Mask(cmp.Or(out.Inputs, call.Inputs))
	destination, _ := detect.Redact(call.Destination, detect.Secret)
	return approvals.Details{Args: storable(args), Inputs: storable(inputs), Destination: destination}
}

// storable turns JSON that exceeds the default limits into a string, since the store's readers could not parse it.
func storable(v *jsonval.Value) *jsonval.Value {
	if v == nil {
		return nil
	}
	if _, err := jsonval.Parse(v.Bytes(), jsonval.Limits{}); err != nil {
		return jsonval.NewString(v.String())
	}
	return v
}

// Add stores a draft, and queues it for the webhook. Call WakeAnnouncer after the commit.
func (s *Service) Add(tx *store.Tx, a approvals.Approval) error {
	return tx.Approvals.Add(a, s.webhook.url != "")
}
