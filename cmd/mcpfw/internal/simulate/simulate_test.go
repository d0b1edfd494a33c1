package simulate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/simulate"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

const tools = `s=[{"name": "read",
	"inputSchema": {"type": "object", "required": ["path"], "properties": {"path": {"type": "string"}}}}]`

func policy(t *testing.T, fields string) *engine.Engine {
	t.Helper()
	b := compilertest.Compile(t, "policies: {p: {"+fields+"}}", tools).Bundle
	e, err := engine.New(b.Document, b.Digest, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func changes(r *simulate.Report) (all []string) {
	for _, c := range r.Changes {
		all = append(all, fmt.Sprintf("%d %s %s: %s to %s", c.Count, c.Tool, c.Direction, c.Before, c.After))
	}
	return all
}

func TestEachSideHasItsOwnHistory(t *testing.T) {
	const after = `{id: after, tool: send, sequence: {after: [{tool: read}], within: 1m}, verdict: deny}`
	sim := simulate.New(
		policy(t, `guards: [{id: never, tool: read, verdict: deny}, `+after+`]`),
		policy(t, `guards: [`+after+`, {id: trial, tool: ping, verdict: deny, shadow: true}]`))
	const calls = `{"tool":"send"}
{"tool":"read"}
{"tool":"send"}
{"tool":"send"}
{"wait":"2m"}
{"tool":"send"}
{"tool":"ping"}`
	for step, err := range callfile.Read(strings.NewReader(calls), "calls") {
		if err != nil {
			t.Fatal(err)
		}
		sim.Add(simulate.Call{Step: step})
	}
	want := []string{
		"2 send narrower: audit by default to deny by after",
		"1 ping same: audit by default to audit (would deny) by trial",
		"1 read wider: deny by never to audit by default",
	}
	r := sim.Report()
	if !slices.Equal(changes(r), want) || r.Calls != 6 || r.Wider != 1 || r.Narrower != 2 || r.After[lang.Deny] != 2 {
		t.Errorf("got %q in %+v", changes(r), r)
	}
}

func recorded(args *jsonval.Value, original lang.Verdict) simulate.Call {
	return simulate.Call{
		Step:     lang.Step{Call: &lang.Call{Tool: "s.read", Args: args}},
		Recorded: true,
		Original: &simulate.Outcome{Verdict: original, Rule: "r"},
	}
}

func TestWithoutArguments(t *testing.T) {
	const onPath = `args: [{kind: path, path_glob: /a/**}]`
	for fields, want := range map[string]string{
		`rules: [{id: r, verdict: deny}]`:                                             "deny",
		`rules: [{id: r, verdict: allow}, {id: late, verdict: deny, ` + onPath + `}]`: "allow",
		`rules: [{id: other, tool: x, verdict: deny, ` + onPath + `}]`:                "audit",
		`rules: [{id: them, caller: x, verdict: deny, ` + onPath + `}]`:               "audit",
		`level: tight`: "deny",
		`rules: [{id: r, verdict: allow, ` + onPath + `}], default_verdict: deny`: "? r",
		`rules: [{id: r, verdict: sanitize, redact: secret}]`:                     "? r",

		`presets: [consequential, ssrf]`: "pending_approval? preset:ssrf",

		`guards: [{id: g, verdict: deny, args: [{kind: path, not: true, path_glob: /a/**}]}]`: "? g",
		`guards: [{id: g, verdict: deny, rate: {max: 5, within: 1h, by: $.path}}]`:            "audit? g",
		`guards: [{id: g, verdict: deny, sequence: {within: 1h, after: [{` + onPath + `}]}}]`: "audit? g",
	} {
		sim := simulate.New(nil, policy(t, fields))
		sim.Add(recorded(nil, lang.Allow))
		var got string
		if r := sim.Report(); r.UndecidedCalls == 1 && len(r.Decisions) == 0 && r.Changed == 0 {
			got = fmt.Sprintf("%s? %s", r.Undecided[0].AtLeast, strings.Join(r.Undecided[0].Needs, " "))
		} else {
			got = string(r.Decisions[0].Verdict)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestARedactedSecretStillCountsAsOne(t *testing.T) {
	sim := simulate.New(nil, policy(t, `presets: secrets-in-args`))
	for _, kind := range detect.Secret.Names() {
		args := jsonval.NewObject(jsonval.Field("path", jsonval.NewString(sample.Secret(kind))))
		sim.Add(recorded(detect.Mask(args), lang.Deny))
	}
	if r := sim.Report(); r.Changed != 0 || r.After[lang.Deny] != r.Calls {
		t.Errorf("got %+v", r.Changes)
	}
}

func TestTheCorpusIsAimedAtBothSides(t *testing.T) {
	set, err := corpus.Builtin()
	if err != nil {
		t.Fatal(err)
	}
	allowAll, denyAll := policy(t, `default_verdict: allow`), policy(t, `default_verdict: deny`)
	count := func(before, after *engine.Engine) *simulate.Report {
		sim := simulate.New(before, after)
		if err := sim.AddCorpus(t.Context(), set); err != nil {
			t.Fatal(err)
		}
		return sim.Report()
	}
	closing, opening, same := count(allowAll, denyAll), count(denyAll, allowAll), count(allowAll, allowAll)
	if n := same.Calls; n < 100 || same.Changed != 0 || closing.Narrower != n || opening.Wider != n {
		t.Errorf("of %d calls, %d changed with the policy the same, %d narrower and %d wider",
			n, same.Changed, closing.Narrower, opening.Wider)
	}
}
