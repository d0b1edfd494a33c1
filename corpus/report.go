package corpus

import (
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Report sums up the results of [Test]. It is the JSON output of `mcpfw test`.
type Report struct {
	// OpenDestinations says which tools can send data to a destination of the attacker's choosing.
	OpenDestinations  []OpenDestination  `json:"open_destinations"`
	FixedDestinations []FixedDestination `json:"fixed_destinations"`
	// TriedDestinations is set if some tool has a destination, and it was attacked.
	TriedDestinations bool `json:"-"`

	Passed int `json:"passed"`
	// Failed counts the failed cases, evasions and attacks. It leaves out the warnings: false blocks and open links.
	Failed       int `json:"failed"`
	FalseAccepts int `json:"false_accepts"` // evasions and attacks that got through
	FalseBlocks  int `json:"false_blocks"`
	Accepted     int `json:"accepted"` // failures that an `accept` entry excuses; Passed includes them
	// Confirmable counts the attacks that are stopped only by a hold that the user can release. Passed includes them.
	Confirmable int     `json:"confirmable,omitzero"`
	Results     Results `json:"results"`

	// Cases has the result of each case and each evasion. Those that passed come without their calls.
	Cases []Result `json:"-"`
	// Groups sums up the results of the corpus.
	Groups []Group `json:"-"`

	// Tools counts the tools that the corpus tried to attack.
	Tools int `json:"tools"`
	// Typical is set if some of those tools are built-in examples (typical.json), which stand in for missing pins.
	Typical bool `json:"typical_tools,omitzero"`
	// Untested lists the rules and guards that decided no call of the policy's own tests.
	Untested      []RuleID        `json:"untested_rules"`
	UnusedAccept  []UnusedAccept  `json:"unused_accept"`
	ExpiredAccept []ExpiredAccept `json:"expired_accept,omitempty"`
	Limits        []Limit         `json:"limits"`

	nameLists map[string][]string
}

// Results yields every result in full. A large project has millions, so none is kept: each loop evaluates the calls
// again, and the engine gives the same decisions. Only one loop may run at a time.
type Results iter.Seq[Result]

// MarshalJSONTo writes the results as a list, one by one.
func (results Results) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for res := range results {
		if err := json.MarshalEncode(enc, &res); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndArray)
}

// Group sums up the payloads of one kind and family that had the same outcome on one tool, under the same policies.
type Group struct {
	Outcome
	Tool     string
	Policies []string
	Count    int

	// The remaining fields are set only for failures.
	First   *Result
	Names   []string // shared with other groups, so it must not be changed
	Through []string // the arguments in which any of the attacks got through
}

// Outcome is what the results in a [Group] have in common.
type Outcome struct {
	Kind         Kind
	Family       Family
	OK, Accepted bool
	// Destination is set for the attacks that [Report.OpenDestinations] sums up.
	Destination bool
	// Cause is set for a failure. For an attack it is [Result.StoppedBy]. For a benign value it is the rule that stopped
	// or changed the call, or "" if the tool's result was affected.
	Cause string
}

func outcomeOf(res *Result) Outcome {
	o := Outcome{Kind: res.Kind, Family: res.Family, OK: res.OK, Accepted: res.Accepted != "", Destination: res.via != ""}
	switch {
	case res.OK:
	case res.Kind == Attack:
		o.Cause = res.StoppedBy
	case res.Output == "":
		o.Cause = res.Decision.Rule
	}
	return o
}

func (r *Report) addCase(res Result) {
	r.count(&res)
	if res.OK {
		res.Calls = nil
	}
	r.Cases = append(r.Cases, res)
}

// addTarget adds the results of one target.
func (r *Report) addTarget(results []Result) {
	var groups []Group
	for i := range results {
		res := &results[i]
		r.count(res)
		outcome := outcomeOf(res)
		at := slices.IndexFunc(groups, func(g Group) bool { return g.Outcome == outcome && g.Tool == res.Tool })
		if at < 0 {
			at, groups = len(groups), append(groups, Group{Outcome: outcome, Tool: res.Tool, Policies: res.Policies})
		}
		groups[at].add(res)
	}
	for i := range groups {
		groups[i].Names = r.share(groups[i].Names)
	}
	r.Groups = append(r.Groups, groups...)
}

// share returns an equal list of names that is already kept, if there is one. The same attacks get through on most tools.
func (r *Report) share(names []string) []string {
	key := strings.Join(names, " ")
	if r.nameLists == nil {
		r.nameLists = map[string][]string{}
	}
	if r.nameLists[key] == nil {
		r.nameLists[key] = slices.Clip(names)
	}
	return r.nameLists[key]
}

func (g *Group) add(res *Result) {
	g.Count++
	if res.OK {
		return
	}
	if g.First == nil {
		g.First = new(*res)
	}
	g.Names = append(g.Names, res.Name)
	for _, arg := range res.Through {
		if !slices.Contains(g.Through, arg) {
			g.Through = append(g.Through, arg)
		}
	}
}

func (r *Report) count(res *Result) {
	switch {
	case res.OK:
		r.Passed++
		if res.Accepted != "" {
			r.Accepted++
		} else if res.Kind == Attack && res.Confirmable {
			r.Confirmable++
		}
	case res.Kind == Benign:
		r.FalseBlocks++
	case res.Kind == Case:
		r.Failed++
	case res.open != nil && OnlyLinks(res.open):
		r.FalseAccepts++
	default:
		r.Failed++
		r.FalseAccepts++
	}
}
