package audit

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Kind says what an event records.
type Kind string

const (
	KindCall      Kind = "call"      // the decision on a call
	KindOutput    Kind = "output"    // the inspection of what an upstream sent
	KindSpend     Kind = "spend"     // the cost of a model's tokens
	KindApproval  Kind = "approval"  // a person's decision, a receipt, an expiry
	KindLoad      Kind = "load"      // the loading of a bundle
	KindReset     Kind = "reset"     // `runs reset`
	KindRetention Kind = "retention" // a change of how much the log keeps
	KindSignIn    Kind = "sign_in"   // the start or the end of a subject's sign-in to a server

	// No event has these kinds. A Filter uses them to select several kinds.
	KindAudit Kind = "audit" // calls and loads
	KindAll   Kind = "all"
)

// The states of an event of [KindSignIn].
const (
	SignedIn  = "signed_in"
	SignedOut = "signed_out"
)

// Event is one entry of the audit log. It never contains a result, and arguments only under --record-args.
type Event struct {
	ID           string       `json:"id,omitempty"` // CHAIN-SEQ, set when the event is read
	Kind         Kind         `json:"kind"`
	Time         time.Time    `json:"time"`
	Request      string       `json:"request_id,omitempty"` // shared by a call and its outputs
	Caller       string       `json:"caller,omitempty"`
	Subject      string       `json:"subject,omitempty"`
	Run          string       `json:"run,omitempty"`
	Conversation string       `json:"conversation,omitempty"`
	Surface      lang.Surface `json:"surface,omitempty"`
	Tool         string       `json:"tool,omitempty"`
	Skill        string       `json:"skill,omitempty"`
	Model        string       `json:"model,omitempty"`

	Verdict    lang.Verdict `json:"verdict,omitempty"`
	Rule       string       `json:"rule,omitempty"`
	Reason     string       `json:"reason,omitempty"`
	Policy     string       `json:"policy,omitempty"`
	Bundle     string       `json:"bundle,omitempty"`
	Would      lang.Verdict `json:"would,omitempty"`
	WouldRule  string       `json:"would_rule,omitempty"`
	CostCents  lang.Amount  `json:"cost_cents,omitzero"` // set for a call even if it was refused
	ArgsHash   string       `json:"args_hash,omitempty"`
	Signals    []string     `json:"signals,omitempty"`
	ApprovalID string       `json:"approval_id,omitempty"`
	Gap        bool         `json:"gap,omitzero"`    // no rule covered the call
	Repeat     bool         `json:"repeat,omitzero"` // the call was counted before, as for a follow-up request

	// Claims has those of a call's token that the policy reads, with null for one that the token lacks.
	Claims *jsonval.Value `json:"claims,omitzero"`
	// Approvers are those who released a held call or, for an approval, have approved it so far.
	Approvers lang.Approvers `json:"approvers,omitempty"`
	// Untrusted has the values whose lack of trust counted against a call. Without --record-args it only names arguments.
	Untrusted []lang.Untrusted `json:"untrusted,omitempty"`

	// Set under --record-args, with secrets redacted.
	Args        *jsonval.Value `json:"args,omitzero"`
	Destination string         `json:"destination,omitempty"`
	lang.Folders
	// FoldersReported says that the client sent the folders, so that they count only while the policy trusts it.
	FoldersReported bool `json:"folders_reported,omitzero"`
	MayRunElsewhere bool `json:"may_run_elsewhere,omitzero"` // as in [lang.Call]
	// Trust is set if the policy has asked whether some recorded value is trusted.
	Trust *Answers `json:"trust,omitzero"`

	// Set for an output.
	Outcome      lang.OutputOutcome `json:"outcome,omitempty"`
	WouldOutcome lang.OutputOutcome `json:"would_outcome,omitempty"`
	SHA256       string             `json:"sha256,omitempty"`
	Length       int                `json:"length,omitzero"`

	Changed   []string `json:"changed,omitempty"` // for a load, as POLICY/RULE
	State     string   `json:"state,omitempty"`   // for an approval: an approvals.State; for a sign-in: SignedIn or SignedOut
	Server    string   `json:"server,omitempty"`  // for a sign-in
	By        string   `json:"by,omitempty"`
	BySubject string   `json:"by_subject,omitempty"`
}

// Passed reports whether the event is that of a call that was let through.
func (e *Event) Passed() bool {
	return e.Kind == KindCall && e.Verdict.Passes() && e.Outcome != lang.NotSent
}

// NewRequestID returns an id that starts with the time, so that the ids in one block of events span a short range.
func NewRequestID(now time.Time) string {
	var id [14]byte
	binary.BigEndian.PutUint64(id[:], uint64(now.UnixMilli())<<16)
	rand.Read(id[6:])
	return hex.EncodeToString(id[:])
}
