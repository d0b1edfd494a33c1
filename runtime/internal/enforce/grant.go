package enforce

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// A grant records how a passing call was counted and approved. If the same call arrives again (on a later [Route],
// or as a follow-up request), it redeems (uses up) the grant, and is not counted or held again.
type grant struct {
	Increments    []storedIncrement `json:"marks,omitempty"`
	ApprovalID    string            `json:"approval,omitempty"`
	Approvers     lang.Approvers    `json:"approvers,omitempty"`
	OnlyApprover  string            `json:"by,omitempty"` // what state schema 1 stored in place of Approvers
	Subject       string            `json:"subject,omitempty"`
	ApprovedRules []string          `json:"held,omitempty"`       // the rules that held the call
	Folders       lang.Folders      `json:"folders,omitzero"`     // each as its [digest]
	Run           string            `json:"run,omitempty"`        // if the call named one
	PromptRun     string            `json:"prompt_run,omitempty"` // as in [Request]
}

// maxRunBytes keeps a grant small. A call with a longer run does not keep it on /mcp.
const maxRunBytes = 256

func (g *grant) setContext(req Request) {
	call := req.Call
	g.Subject, g.Folders, g.Run, g.PromptRun = call.Subject, call.MapFolders(digest), "", req.promptRun
	if namesRun(call) && len(call.Run) <= maxRunBytes {
		g.Run = call.Run
	}
}

func (g *grant) hasRun() bool { return g.Run != "" || g.PromptRun != "" }

func namesRun(call lang.Call) bool { return call.Run != call.Caller }

// digest keeps a note small, whatever a client reports.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (g *grant) approvers() lang.Approvers {
	if g.OnlyApprover != "" && g.Approvers == nil {
		return lang.Approvers{{Caller: g.OnlyApprover}}
	}
	return g.Approvers
}

// fits reports whether neither the subject nor a folder differs between the call that passed and the one that arrives.
// Either may lack some, since routes know different ones.
func (g *grant) fits(call lang.Call) bool {
	digests := call.MapFolders(digest)
	return cmp.Or(call.Subject, g.Subject) == cmp.Or(g.Subject, call.Subject) &&
		digests.FoldersOr(g.Folders) == g.Folders.FoldersOr(digests)
}

// count stores a call's increments, and adds them to the grant.
func (g *grant) count(tx *store.Tx, increments []engine.Increment, at time.Time) {
	position := tx.Counters.Increment(increments, at)
	g.Increments = slices.Clip(g.Increments) // the running call shares the list, so append must copy
	for _, inc := range increments {
		g.Increments = append(g.Increments, storedIncrement{inc.Key, inc.Amount, at, position})
	}
}

// note returns the grant as it is stored. Its key ends in random text, since the same call may pass several times.
func (g grant) note(owner string, key store.Lock, scope approval.Scope, expires time.Time) (notes.Note, error) {
	value, err := json.Marshal(g)
	unique := grantPrefix(key, scope) + rand.Text()
	return notes.Note{Owner: owner, Kind: notes.KindGrant, Key: unique, Value: value, Expires: expires}, err
}

// scopeMark starts the scope in a grant's key. The keys of state schema 1 have no scope, and sort before those with one.
const scopeMark = "~"

// hookMark starts the random text of a hook's grant, which so sorts after the others. No hook may redeem it: to a hook,
// the same call again is a new call.
const hookMark = "~hook"

func grantPrefix(key store.Lock, scope approval.Scope) string {
	bound := scope.Bind(key)
	return hex.EncodeToString(key[:]) + scopeMark + hex.EncodeToString(bound[:])
}

// findGrant takes one query for most calls, which have no grant in any scope.
func (a *attempt) findGrant(tx *store.Tx) (notes.Note, bool) {
	note, ok := tx.Notes.FirstWithPrefix(a.req.owner(), notes.KindGrant, hex.EncodeToString(a.grantKey[:]))
	if ok && strings.Contains(note.Key, scopeMark) {
		note, ok = tx.Notes.FirstWithPrefix(a.req.owner(), notes.KindGrant, grantPrefix(a.grantKey, a.scope))
	}
	return note, ok && (a.req.Route != RouteHook || !strings.Contains(note.Key, hookMark))
}

// followUpKey returns the key of a follow-up request's grant. The key for no requestState differs from all others.
func followUpKey(callKey store.Lock, state *jsonval.Value) store.Lock {
	if state == nil {
		return approval.DeriveKey(callKey, "round")
	}
	return approval.DeriveKey(callKey, "round", string(state.Canonical()))
}

// redactedKey identifies the call by its redacted arguments. Grants are stored under this key, so that the agent can
// repeat the call with either the original or the redacted arguments.
func (a *attempt) redactedKey(out engine.Outcome) store.Lock {
	call := a.req.Call
	call.Args = cmp.Or(out.RedactedArgs(), a.args)
	if call = onEveryRoute(a.engine, call); call.Args == a.args {
		return a.callKey
	}
	key, _ := a.enforcer.approvals.Identify(call)
	return key
}

// onEveryRoute gives a call one form on all routes. It converts the arguments as /mcp does, and undoes what an agent
// changes between the call that a model asks for and the one that a hook is told of.
func onEveryRoute(e *engine.Engine, call lang.Call) lang.Call {
	call.Args = e.ArgsOnMCP(call)
	switch command := call.Args.Get("cmd"); {
	case call.Tool == "exec_command" && command != nil: // Codex
		call.Tool, call.Args = "Bash", jsonval.NewObject(jsonval.Field("command", command))
	case call.Tool == "Edit" && call.Args.Get("replace_all") == nil: // Claude Code
		call.Args = call.Args.With("replace_all", jsonval.NewBool(false))
	}
	return call
}

// grantMatters reports whether a grant could change the outcome, or how the call is counted.
func (a *attempt) grantMatters(out engine.Outcome) bool {
	if a.readsTrust {
		return true
	}
	if out.Verdict == lang.Deny {
		return len(a.match.Keys()) > 0
	}
	return !out.Verdict.Passes() || len(out.Increments) > 0 || !out.CostCents.IsZero() || a.isFollowUp()
}

// redeemGrant looks for the call's grant. If it finds one, it decides again without the increments in that grant.
func (a *attempt) redeemGrant(tx *store.Tx) {
	g, stored := a.req.runningCallGrant, (*notes.Note)(nil)
	if g == nil {
		note, ok := a.findGrant(tx)
		if !ok {
			return
		}
		g, stored = new(grant), &note
		if err := json.Unmarshal(note.Value, g); err != nil || !g.fits(a.req.Call) {
			return
		}
	}
	// An MCP client does not name the agent's session. The call would be counted in a second run, which all sessions share.
	if a.req.Route == RouteMCP && a.notSent == nil && !namesRun(a.req.Call) && a.req.promptRun == "" && g.hasRun() {
		a.otherRun = g
		return
	}
	out := a.decide(tx, historyWithout{tx.Counters, g.Increments})
	// The grant's key is made from the arguments as redacted with no history. If rules that read history redact them
	// differently, the grant is for another call, and is ignored.
	redacted := a.withoutHistory.Args
	if stored == nil || a.isFollowUp() || redacted == nil || out.Verdict == lang.Deny || out.Args.Equal(redacted) {
		a.grant, a.grantNote, a.isRepeat = *g, stored, true
		a.setOutcome(out)
	}
}

// issueGrant stores a grant for a call that may yet arrive on a later route, if the call was counted or approved, or
// depends on the history or the prompts of its run.
func (a *attempt) issueGrant(tx *store.Tx) {
	isNeeded := len(a.grant.Increments) > 0 || a.grant.ApprovalID != "" || !a.outcome.CostCents.IsZero() ||
		a.grant.Run != "" && len(a.match.Keys()) > 0 || a.grant.hasRun() && a.readsTrust
	if !isNeeded || a.req.Route == RouteMCP || a.req.Route == RouteHook && !lang.NamesServer(a.req.Call.Tool) {
		return
	}
	key := a.grantKey
	if a.outcome.Args != a.withoutHistory.Args {
		key = a.redactedKey(a.outcome)
	}
	note, err := a.grant.note(a.req.owner(), key, a.scope, a.req.Call.At.Add(a.enforcer.approvals.TTL()))
	if a.hooked != nil {
		if note.Key = a.hookGrantKey(tx, key); note.Key == "" {
			return
		}
	}
	err = errors.Join(err, tx.Notes.Put(note))
	if err != nil {
		a.enforcer.options.Log.Warn("a pass will not carry over, so its call is counted twice", "error", err)
	}
}

// ExpectFollowUp stores a grant for a call that passed and was answered with input_required. One follow-up request
// within the next hour then counts as the same call.
func (en *Enforcer) ExpectFollowUp(ctx context.Context, r Result, requestState *jsonval.Value) error {
	if !r.Passed() {
		return errors.New("only a call that passed can have a follow-up request")
	}
	key := followUpKey(r.callKey, requestState)
	note, err := r.grant.note(r.Request.owner(), key, r.scope, time.Now().Add(time.Hour))
	if err != nil {
		return err
	}
	return en.store.Notes.Put(ctx, note)
}

// DecideInput decides the inputs that a client supplies to a running call, as if they came in a follow-up request. It
// does not wait for approval, and stores no grant, which a new call of the tool could otherwise redeem.
func (en *Enforcer) DecideInput(ctx context.Context, e *engine.Engine, running Result, inputs *jsonval.Value) Result {
	req := running.Request
	req.Call.Inputs, req.RequestState, req.runningCallGrant = inputs, nil, &running.grant
	req.CanAsk = false
	if running.scope != en.approvals.ScopeOf(e, req.Call) { // a reload has changed the call's policy or server
		req.runningCallGrant = &grant{Increments: running.grant.Increments}
	}
	return en.decideOnce(ctx, e, req)
}

// uncountedIncrements returns the increments that the call's grant has not counted yet, such as those of a rule for
// another surface, or an amount in new inputs. History must also show that the call runs now. So an increment that has
// left its window is counted again, and one for which [engine.Match.IsOutOfOrder] is true is added with an amount of 0.
func (a *attempt) uncountedIncrements(h engine.History) (uncounted []engine.Increment) {
	if len(a.grant.Increments) == 0 {
		return a.outcome.Increments
	}
	for _, inc := range a.outcome.Increments {
		var since time.Time
		if now := a.req.Call.At; !a.isFollowUp() {
			since = now.Add(-inc.Expires.Sub(now))
		}
		more := new(big.Rat).Sub(inc.Amount.Rat(), total(a.grant.Increments, inc.Key, since))
		if more.Sign() <= 0 {
			if !a.match.IsOutOfOrder(h, inc.Key, latestPosition(a.grant.Increments, inc.Key)) {
				continue
			}
			more.SetInt64(0)
		}
		digits, _ := more.FloatPrec()
		if amount, err := lang.ParseAmount(more.FloatString(digits)); err == nil {
			inc.Amount = amount
		}
		uncounted = append(uncounted, inc)
	}
	return uncounted
}

// A storedIncrement is an increment with its time, and its place in the order of history.
type storedIncrement struct {
	Key      engine.Key      `json:"key"`
	Amount   lang.Amount     `json:"amount"`
	At       time.Time       `json:"at"`
	Position engine.Position `json:"position"`
}

func total(list []storedIncrement, key engine.Key, since time.Time) *big.Rat {
	sum := new(big.Rat)
	for _, inc := range list {
		if inc.Key == key && inc.At.After(since) {
			sum.Add(sum, inc.Amount.Rat())
		}
	}
	return sum
}

func latestPosition(list []storedIncrement, key engine.Key) (latest engine.Position) {
	for _, inc := range list {
		if inc.Key == key {
			latest = max(latest, inc.Position)
		}
	}
	return latest
}

// historyWithout is a history that leaves some of its increments out.
type historyWithout struct {
	base    engine.History
	removed []storedIncrement
}

func (h historyWithout) Total(key engine.Key, since time.Time) *big.Rat {
	rest := new(big.Rat).Sub(h.base.Total(key, since), total(h.removed, key, since))
	if rest.Sign() < 0 {
		return new(big.Rat)
	}
	return rest
}

func (h historyWithout) Latest(key engine.Key, since time.Time, before engine.Position, n int) (engine.Position, bool) {
	// h.base still has the removed increments, so raise n by one for each of them in the range that was searched.
	// That widens the range, so repeat until no more removed increments come into it.
	for skipped := 0; ; {
		position, found := h.base.Latest(key, since, before, n+skipped)
		onTheWay := 0
		for _, inc := range h.removed {
			if inc.Key == key && position <= inc.Position && inc.Position < before {
				onTheWay++
			}
		}
		if !found || onTheWay == skipped {
			return position, found
		}
		skipped = onTheWay
	}
}
