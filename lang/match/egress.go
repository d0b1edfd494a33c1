package match

import (
	"errors"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Egress is a compiled `egress` condition, as a permission or as a restriction. Goroutines may share it.
type Egress struct {
	condition
	source lang.Egress
}

// NewEgress checks and compiles the condition, given the document's lists.
func NewEgress(source lang.Egress, lists map[string][]string, permission bool) (*Egress, error) {
	if len(source.To) == 0 {
		return nil, errors.New("`egress` has no destination in `to`: name some, or write \"*\"")
	}
	to, err := NewHosts(source.To, lists)
	if err != nil {
		return nil, err
	}
	except, err := NewHosts(source.Except, lists)
	if err != nil {
		return nil, err
	}
	paths, err := parseArgPaths(source.Arg)
	if err != nil {
		return nil, err
	}
	var trusted *trust
	if source.OrTrusted {
		trusted = &trust{outcome: passIf(permission)}
	}
	var test valueTest = egressTest{func(e endpoint) Outcome { return subtract(to.has(e), except.has(e)) }, trusted}
	if source.Links {
		test = linksTest{test}
	}
	return &Egress{source: source, condition: condition{
		paths: paths, kind: lang.KindURL, destination: true,
		test:       test,
		trust:      trusted,
		permission: permission,
		optional:   source.Optional,
		every:      permission,
		satisfying: satisfyingOutcomes(permission, false),
	}}, nil
}

// egressTest is an [endpointTest] for which a blank URL leads nowhere, and so is in no set of hosts, not even "*".
type egressTest struct {
	endpointTest
	trust *trust // nil without `or_trusted`
}

func (t egressTest) read(call *ParsedCall, at site) outcomeSet {
	if at.value.Kind() == jsonval.String && trim(at.value.Text()) == "" && namesURL(at.key) {
		return Fail.asSet()
	}
	set, text := t.endpointTest.read(call, at), at.value.Text()
	return t.trust.apply(call, at.key, text, set, func() []lang.TrustValue { return urlValues(text) })
}

// namesURL reports whether a key asks for a whole URL. A blank host is different: to most socket libraries it means
// this machine.
func namesURL(key string) bool {
	kind, word := kindOf(key)
	return kind == lang.KindURL && !strings.HasPrefix(word, "host")
}

// subtract returns the outcome of "in To and not in Except", given an endpoint's outcome for each set.
func subtract(to, except Outcome) Outcome {
	return passIf(to&Pass != 0 && except&Fail != 0) | passIf(to == Pass && except == Fail)
}

// Matches reports whether the condition is true for a call.
func (e *Egress) Matches(call *ParsedCall) bool { return e.matches(call) }

// MatchesInputs is like [Clause.MatchesInputs].
func (e *Egress) MatchesInputs(call *ParsedCall) bool { return e.matchesInputs(call) }

// Why explains the condition's result. It never quotes an argument's value.
func (e *Egress) Why(call *ParsedCall) string {
	return e.String() + ": " + e.withOrigin(call, e.why(call))
}

// String returns the condition on one line.
func (e *Egress) String() string {
	text := "egress to " + abridge(e.source.To)
	if e.source.Links {
		text = "links to " + abridge(e.source.To)
	}
	if len(e.source.Except) > 0 {
		text += " except " + abridge(e.source.Except)
	}
	if e.source.OrTrusted {
		text += " or trusted"
	}
	return text
}

var hasHost = condition{
	kind:        lang.KindURL,
	destination: true,
	test:        endpointTest(func(e endpoint) Outcome { return passIf(e.host != host{}) }),
}

// UsableDestination reports whether the call's destination, or else one of its URL arguments, names a host.
func UsableDestination(call *ParsedCall) bool {
	if call.Destination != "" {
		call = &ParsedCall{Destination: call.Destination}
	}
	sel := hasHost.selectAndTest(call, false)
	return sel.all()&Pass.asSet() != 0
}

// endpointTest parses a value as a URL or a host, and tests each endpoint that some parser would find in it.
type endpointTest func(endpoint) Outcome

func (t endpointTest) read(call *ParsedCall, at site) outcomeSet {
	if at.value.Kind() != jsonval.String {
		return Unreadable.asSet()
	}
	d := call.destinations.get(at.value.Text(), parseDestination)
	call.doubts.cause = d.doubt()
	return d.test(t).asSet()
}
