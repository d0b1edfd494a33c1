// Package approvals stores held calls and people's decisions on them. It is only storage: the logic for deciding is in
// runtime/internal/approval. Start at [Approval], then [Store] and [Tx].
package approvals

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

type State string

// Pending and Approved are open. The other states are final.
const (
	Pending  State = "pending"
	Approved State = "approved"
	Rejected State = "rejected"
	Expired  State = "expired"
	Used     State = "used"
)

func (s State) Open() bool { return s == Pending || s == Approved }

// Approval tracks a call that was held for a person's decision, or that a person approved before it was made.
type Approval struct {
	ID          string    `json:"id"`
	State       State     `json:"state"`
	RuleChanged bool      `json:"rule_changed"` // not stored: it depends on the loaded bundle
	Created     time.Time `json:"created"`
	Expires     time.Time `json:"expires"` // for a rejection: retries of the call are refused until then

	Caller       string       `json:"caller"`
	Subject      string       `json:"subject,omitempty"`
	Run          string       `json:"run,omitempty"`
	Conversation string       `json:"conversation,omitempty"`
	Request      string       `json:"request_id,omitempty"`
	Surface      lang.Surface `json:"surface,omitempty"`
	Tool         string       `json:"tool"`
	Skill        string       `json:"skill,omitempty"`
	Server       Server       `json:"server,omitzero"` // zero if the policy has no server for the tool
	Details
	// Size is the bytes that the details take as JSON. It is known even if they were not read, and 0 once they are erased.
	Size int `json:"size,omitzero"`

	Policy string `json:"policy,omitempty"`
	Rule   string `json:"rule,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Requirements says who must approve. Approvers repeats its lists of caller globs. Set both with Require.
	Requirements engine.Requirements `json:"requirements,omitempty"`
	Approvers    [][]string          `json:"approvers,omitempty"`
	ApprovedBy   lang.Approvers      `json:"approved_by,omitempty"` // a pending approval may have some already
	Missing      int                 `json:"missing,omitzero"`      // the approvals that a pending one still needs
	Awaited      string              `json:"awaited,omitempty"`     // whose they must be, in words

	InAdvance bool      `json:"in_advance,omitzero"`  // approved before the call was made; the call needs the receipt
	By        string    `json:"decided_by,omitempty"` // the caller who made the final decision
	BySubject string    `json:"decided_by_subject,omitempty"`
	Decided   time.Time `json:"decided,omitzero"`
	Note      string    `json:"note,omitempty"`
	Receipt   string    `json:"receipt,omitempty"` // not stored: only the approver gets it

	CallKey database.Lock `json:"-"` // a hash of the caller, the call and its scope; also the lock for updates
	Terms   Terms         `json:"-"`
}

// Require sets what it takes to release the call.
func (a *Approval) Require(all engine.Requirements) {
	a.Requirements, a.Approvers, a.Missing, a.Awaited = all, all.ApproverLists(), 0, ""
	if a.State == Pending {
		a.Missing, a.Awaited = all.Missing(a.ApprovedBy), all.Awaited(a.ApprovedBy)
	}
}

// Owner is the [lang.Identity.Owner] of the call.
func (a Approval) Owner() string { return cmp.Or(a.Terms.Owner, a.Caller) }

// Decider is who made the final decision.
func (a Approval) Decider() lang.Approver { return lang.Approver{Caller: a.By, Subject: a.BySubject} }

// Declined reports whether the user who made the call has said no to it. Nobody else decides under the call's own caller.
func (a Approval) Declined() bool { return a.State == Rejected && a.By == a.Caller }

// Server shows an approver which server a call is for.
type Server struct {
	Address     string `json:"address"`
	Fingerprint string `json:"fingerprint"` // tells apart servers that differ only in what Address does not show
}

// Terms is what the gateway that held a call stores for the process that later decides it. The API never shows it.
type Terms struct {
	RuleDigests map[string]string `json:"holders,omitempty"` // digests of the holding rules, by POLICY/RULE
	TTL         lang.Duration     `json:"lasts"`             // how long a decision lasts
	AnswerKey   string            `json:"answer,omitempty"`  // the held model response's key in package notes
	Owner       string            `json:"owner,omitempty"`
}

// Details has the call's data for the approver, with secrets masked. It is erased once the approval's state is final.
// It stays text, since it may be megabytes.
type Details struct {
	Args        jsontext.Value `json:"args,omitzero"`
	Inputs      jsontext.Value `json:"inputs,omitzero"`
	Destination string         `json:"destination,omitempty"`
	lang.Folders
	Untrusted []lang.Untrusted `json:"untrusted,omitempty"` // the values whose lack of trust counted against the call
}

// Summary is the part of an approval that the agent who made the held call may see.
type Summary struct {
	ID          string `json:"id"`
	State       State  `json:"state"`
	RuleChanged bool   `json:"rule_changed"`
}

func (a Approval) Summary() Summary { return Summary{a.ID, a.State, a.RuleChanged} }

// Event returns the event that records the approval's present state.
func (a Approval) Event(now time.Time) audit.Event {
	e := audit.Event{
		Kind: audit.KindApproval, Time: now, Request: a.Request, Caller: a.Caller, Run: a.Run, Tool: a.Tool,
		Conversation: a.Conversation, Policy: a.Policy, Rule: a.Rule, ApprovalID: a.ID, State: string(a.State),
		Subject: a.Subject, Approvers: a.ApprovedBy,
	}
	if a.State != Expired {
		e.By, e.BySubject, e.Reason = a.By, a.BySubject, a.Note
	}
	return e
}

// storedApproval is the JSON in a row's body. The details have their own column, `shown`.
type storedApproval struct {
	Approval
	StoredTerms Terms `json:"terms"`
}

func (a Approval) body() string {
	a.Details, a.Size, a.Receipt, a.RuleChanged = Details{}, 0, "", false
	for _, name := range []*string{&a.Run, &a.Conversation, &a.Tool, &a.Skill} {
		*name = database.CleanName(*name)
	}
	a.Created, a.Expires, a.Decided = a.Created.UTC(), a.Expires.UTC(), a.Decided.UTC()
	return database.Encode(storedApproval{a, a.Terms})
}

// Queries for [read] start with this.
const selectApprovals = `SELECT call_key, body, size FROM approvals `

// read runs a query for approvals. It marks overdue ones as Expired, even if [Store.Expire] has not updated them yet.
func read(c *database.Conn, query string, args ...any) (list []Approval) {
	var callKey []byte
	var body string
	var size int
	for range c.Query(query, args...).Each(&callKey, &body, &size) {
		stored := database.Decode[storedApproval](c, body)
		a := stored.Approval
		a.Terms = stored.StoredTerms
		copy(a.CallKey[:], callKey)
		if a.State.Open() && !time.Now().Before(a.Expires) {
			a.State = Expired
		}
		if a.State.Open() {
			a.Size = size
		}
		if a.Terms.Owner == "" {
			a.upgrade()
		}
		a.Require(a.Requirements)
		list = append(list, a)
	}
	return list
}

// upgrade fills in what state schema 1 did not store. It knew neither subjects nor quorums.
func (a *Approval) upgrade() {
	a.Terms.Owner = a.Caller
	for _, globs := range a.Approvers {
		r := lang.Requirement{Approvers: globs}
		a.Requirements = append(a.Requirements, engine.Requirement{Rule: a.Rule, Requirement: r})
	}
	if a.Requirements == nil {
		a.Requirements = engine.Requirements{{Rule: a.Rule}}
	}
	if a.By != "" && a.State != Rejected {
		a.ApprovedBy = lang.Approvers{a.Decider()}
	}
}
