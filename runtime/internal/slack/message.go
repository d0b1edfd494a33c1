package slack

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// A message stays under 8,000 bytes of text. Slack refuses one of about 11,000, by a limit that it does not document.
const (
	maxJSONBytes  = 3000 // the arguments and inputs together
	maxFieldBytes = 300
	maxUntrusted  = 3
)

// The action IDs of the buttons, whose value is the approval's ID.
const (
	approveAction = "approve"
	rejectAction  = "reject"
)

// A message shows an approval.
type message struct {
	text   string // for notifications; Slack parses it as mrkdwn, so it has nothing that a user wrote
	blocks []block
	whole  bool // it shows all of the call, which can therefore be approved from it
}

var headlines = map[approvals.State]string{
	approvals.Pending:  "A call is waiting for approval",
	approvals.Approved: "Approved: the call may run once",
	approvals.Used:     "Approved and used",
	approvals.Rejected: "Rejected",
	approvals.Expired:  "Expired: the call did not run",
}

// render returns the message for an approval with its details. Once those are erased, the message loses them too.
func render(a approvals.Approval, publicURL string) message {
	v := view{whole: !strings.HasSuffix(a.Tool, "…"), room: maxJSONBytes} // the store cuts a long name
	v.callField("Tool", a.Tool)
	if a.Server.Fingerprint != "" {
		v.callField("Server", a.Server.Address+" ("+a.Server.Fingerprint+")")
	}
	v.callField("Subject", a.Subject)
	v.callField("Caller", a.Caller)
	v.field("Skill", a.Skill)
	v.field("Rule", a.Policy+"/"+a.Rule)
	v.field("Reason", a.Reason)
	v.untrusted(a.Untrusted)
	v.progress(a)
	v.callField("Destination", a.Destination)
	v.callField("Working directory", a.Cwd)
	v.callField("Project", a.Project)
	v.callField("Home", a.Home)
	v.json("Arguments", a.Args)
	v.json("Inputs", a.Inputs)
	return v.message(a, publicURL)
}

// renderBrief returns a message with nothing of the call, for when Slack refuses the one from [render].
func renderBrief(a approvals.Approval, publicURL string) message {
	return new(view).message(a, publicURL)
}

// A view collects the body of a message.
type view struct {
	parts []element
	whole bool // nothing of the call was cut
	room  int  // the bytes that are left for JSON
}

// field adds a line, and reports whether it shows all of the value. The value is set as code, so that it cannot pose as
// another line when it wraps.
func (v *view) field(label, value string) (whole bool) {
	if value == "" {
		return true
	}
	text, whole := fit(value, maxFieldBytes)
	v.parts = append(v.parts, section(bold(label+": "), code(text)))
	return whole
}

// callField adds a line that a reviewer must see whole.
func (v *view) callField(label, value string) { v.whole = v.field(label, value) && v.whole }

// untrusted names the first few values that were not trusted. The arguments have them all.
func (v *view) untrusted(list []lang.Untrusted) {
	for _, u := range list[:min(len(list), maxUntrusted)] {
		v.field("Not trusted", u.String())
	}
	if more := len(list) - maxUntrusted; len(list) >= lang.MaxUntrusted {
		v.parts = append(v.parts, section(bold(fmt.Sprintf("And at least %d more.", more))))
	} else if more > 0 {
		v.parts = append(v.parts, section(bold(fmt.Sprintf("And %d more, which the console names.", more))))
	}
}

func (v *view) progress(a approvals.Approval) {
	var approvers []string
	for _, by := range a.ApprovedBy {
		approvers = append(approvers, by.String())
	}
	if len(a.ApprovedBy) > 0 && a.ApprovedBy[len(a.ApprovedBy)-1].Confirmed {
		v.field("Confirmed by", "the user")
	} else {
		v.field("Approved by", strings.Join(approvers, ", "))
	}
	switch a.State {
	case approvals.Pending:
		v.field("Waiting", a.Requirements.Awaited(a.ApprovedBy))
	case approvals.Rejected:
		v.field("Rejected by", a.Decider().String())
	}
	v.field("Note", a.Note)
	if a.State.Open() {
		v.field("Expires", a.Expires.UTC().Format("2006-01-02 15:04 UTC"))
	}
}

// json adds compact JSON, which it indents if there is room.
func (v *view) json(label string, value jsontext.Value) {
	if len(value) == 0 {
		return
	}
	text, whole := fit(string(value[:min(len(value), v.room+1)]), v.room)
	indented := jsontext.Value(text)
	if whole && indented.Indent(jsontext.WithIndent("  ")) == nil && len(indented) <= v.room {
		text = string(indented)
	}
	v.whole, v.room = v.whole && whole, max(0, v.room-len(text))
	v.parts = append(v.parts, section(bold(label)), preformatted(text))
}

// fit escapes a text, and cuts it to a number of bytes. A text that was cut ends in an ellipsis.
func fit(text string, maxBytes int) (shown string, whole bool) {
	shown = escape(plain.Cut(text, maxBytes+2))
	if len(text) <= maxBytes && len(shown) <= maxBytes {
		return shown, true
	}
	return strings.ToValidUTF8(shown[:min(len(shown), maxBytes)], "") + "…", false
}

func (v *view) message(a approvals.Approval, publicURL string) message {
	pending := a.State == approvals.Pending
	parts := append([]element{section(bold(headlines[a.State]))}, v.parts...)
	if pending && a.RuleChanged {
		parts = append(parts, section(bold("The rule has changed since it held this call.")))
	}
	if pending && !v.whole {
		parts = append(parts, section(bold("This is not all of the call, so it cannot be approved here. "),
			regular("Read it in the console, or with "), code("mcpfw approvals show "+a.ID)))
	}
	footer := []element{code(a.ID)}
	if publicURL != "" {
		console := strings.TrimSuffix(publicURL, "/") + "/console#/approvals"
		footer = append(footer, regular("  "), link("Open the console", console))
	}
	m := message{headlines[a.State] + " (" + a.ID + ")", []block{richText(append(parts, section(footer...))...)}, v.whole}
	reject := newButton("Reject", "danger", rejectAction, a.ID)
	switch {
	case pending && v.whole:
		m.blocks = append(m.blocks, actions(newButton("Approve", "primary", approveAction, a.ID), reject))
	case pending:
		m.blocks = append(m.blocks, actions(reject))
	}
	return m
}
