package approval

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// Identify returns what makes a call the same call: its caller, tool, canonical
// arguments and, if it reports one, destination. It also returns the arguments' keyed hash.
func (d *Service) Identify(call lang.Call) (key store.Lock, argsHash string) {
	canonical := []byte("{}")
	if kind := call.Args.Kind(); kind != jsonval.Absent && kind != jsonval.Null {
		canonical = call.Args.Canonical()
	}
	sum := d.store.Secrets.Hash(canonical)
	return Narrow(store.Lock(sum[:]), call.Caller, call.Tool, call.Destination), hex.EncodeToString(sum[:16])
}

// Narrow returns the key of what is both key and parts.
func Narrow(key store.Lock, parts ...string) store.Lock {
	text := append(make([]byte, 0, 128), key[:]...)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return store.Lock(sum[:])
}

// Draft returns a pending approval for a call that the engine holds. It scans the arguments, so is best called outside a transaction.
func (d *Service) Draft(e *engine.Engine, call lang.Call, out engine.Outcome) approvals.Approval {
	a := approvals.Approval{
		ID: "apr_" + strings.ToLower(rand.Text()[:20]), State: approvals.Pending, Created: call.At, Expires: call.At.Add(PendingTTL),
		Caller: call.Caller, Run: call.Run, Surface: call.Surface, Tool: call.Tool, Skill: call.Skill,
		Details: Show(call, out),
		Policy:  out.Policy, Rule: out.Rule, Reason: out.Reason, Approvers: out.Approvers,
		Terms: approvals.Terms{TTL: lang.Duration(d.ttl), RuleDigests: map[string]string{}},
	}
	rules := d.rulesIn(e)
	for _, id := range out.Holders {
		id = out.Policy + "/" + id
		a.Terms.RuleDigests[id] = rules[id].Digest
	}
	return a
}

// Show returns the call as the tool would get it, with secrets masked.
func Show(call lang.Call, out engine.Outcome) approvals.Details {
	if out.Args != nil {
		call.Args = out.Args
	}
	if out.Inputs != nil {
		call.Inputs = out.Inputs
	}
	destination, _ := detect.Redact(call.Destination, detect.Secret)
	return approvals.Details{Args: storable(detect.Mask(call.Args)), Inputs: storable(detect.Mask(call.Inputs)), Destination: destination}
}

// storable gives as its text what passed only a gateway's looser limits: every reader of the queue or the record would fail on it.
func storable(v *jsonval.Value) *jsonval.Value {
	if v == nil {
		return nil
	}
	if _, err := jsonval.Parse(v.Bytes(), jsonval.Limits{}); err != nil {
		return jsonval.NewString(v.String())
	}
	return v
}

// Hold stores a draft, for the webhook too. Call Held once that is committed.
func (d *Service) Hold(tx *store.Tx, a approvals.Approval) error {
	return tx.Approvals.Add(a, d.webhook.url != "")
}

// Held tells Announce that there is work.
func (d *Service) Held() {
	select {
	case d.webhook.due <- struct{}{}:
	default:
	}
}

// Spend ends an approval whose call goes through.
func Spend(tx *store.Tx, a approvals.Approval) {
	a.State = approvals.Used
	tx.Approvals.Update(a)
}

// Withdraw ends an approval before its time.
func Withdraw(tx *store.Tx, a approvals.Approval, now time.Time) {
	a.State, a.Expires = approvals.Expired, now
	tx.Approvals.Update(a)
	tx.Audit.Append(a.Event(now).Encode())
}
