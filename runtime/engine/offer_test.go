package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const offerPolicy = `
policies:
  p:
    default_verdict: deny
    methods: [tools/*]
    rules:
      - {id: barred, tool: barred, verdict: deny}
      - {id: picky, tool: picky, args: [{arg: $.n, gt: 1}], verdict: deny}
      - {id: some, tool: some, args: [{arg: $.n, eq: 1}], verdict: allow}
      - {id: held, tool: held, verdict: pending_approval}
      - {id: masked, tool: masked, verdict: sanitize, redact: secret}
      - {id: unseen, tool: unseen, surface: inbound, verdict: sanitize, redact: secret}
      - {id: named, tool: [web_search*, barred, picky, guarded, asked, limited, trial, files.*], verdict: allow}
      - {id: wild, tool: "*_wild", verdict: allow}
    guards:
      - {id: guarded, tool: guarded, verdict: deny}
      - {id: asked, tool: asked, verdict: pending_approval}
      - {id: limited, tool: limited, rate: {max: 1, within: 1m}, verdict: deny}
      - {id: trial, tool: trial, verdict: deny, shadow: true}`

func TestOffersAnyOf(t *testing.T) {
	for policy, want := range map[string]bool{
		`default_verdict: allow`:                                                             true,
		`default_verdict: pending_approval`:                                                  true,
		`default_verdict: deny`:                                                              false,
		`default_verdict: deny, shadow: true`:                                                true,
		`default_verdict: allow, rules: [{id: r, tool: "crm.*", verdict: deny}]`:             false,
		`default_verdict: allow, guards: [{id: r, tool: "crm.*", verdict: deny}]`:            false,
		`default_verdict: deny, rules: [{id: r, tool: "other.*", verdict: allow}]`:           false,
		`default_verdict: deny, rules: [{id: r, tool: crm.read, verdict: allow}]`:            true,
		`default_verdict: deny, rules: [{id: r, tool: "c*.get_?*", verdict: allow}]`:         true,
		`default_verdict: deny, rules: [{id: r, tool: "*_list", verdict: pending_approval}]`: true,
		`default_verdict: deny, rules: [{id: r, tool: "crm.resources/*", verdict: allow}]`:   true,
	} {
		e := load(t, "policies: {p: {"+policy+"}}", engine.Options{})
		if got := e.OffersAnyOf("crm", lang.Call{}); got != want {
			t.Errorf("%s: got %t", policy, got)
		}
	}
}

func TestOffer(t *testing.T) {
	e := load(t, offerPolicy, engine.Options{})
	for tool, want := range map[string][2]string{
		"barred":        {"deny barred", "deny barred"},
		"picky":         {"allow named", "deny picky"},
		"some":          {"allow some", "deny default"},
		"held":          {"allow held", "deny held"},
		"masked":        {"allow masked", "deny default"},
		"unseen":        {"deny unseen", "deny unseen"},
		"guarded":       {"deny guarded", "deny guarded"},
		"asked":         {"allow named", "deny asked"},
		"limited":       {"allow named", "allow named"},
		"trial":         {"allow named would deny trial", "allow named would deny trial"},
		"web_search_v2": {"allow named", "allow named"},
		"so_wild":       {"allow wild", "deny default"},
		"files.raed":    {"deny pins", "deny pins"},
		"unknown":       {"deny default", "deny default"},
	} {
		call := lang.Call{Tool: tool, Surface: lang.SurfaceInbound}
		if got := [2]string{summary(e.Offer(call)), summary(e.OfferHosted(call))}; got != want {
			t.Errorf("%s: got %q, want %q", tool, got, want)
		}
	}
	if got := summary(e.Offer(lang.Call{Tool: "files.read", Drifted: true})); got != "deny pins" {
		t.Errorf("after drift: %s", got)
	}
	shadow := load(t, offerPolicy, engine.Options{Shadow: true})
	if got := summary(shadow.Offer(lang.Call{Tool: "barred"})); got != "audit barred would deny barred" {
		t.Errorf("in shadow: %s", got)
	}
}

func TestInspect(t *testing.T) {
	const source = `
policies:
  base: {output: {secrets: redact, pii: ignore}}
  p:
    default: true
    extends: base
    output:
      secrets: block
      pii: flag
      except: [{tool: vault.*, detectors: [secret, pii], reason: it exists to return them}]`
	for _, c := range []struct {
		tool, text string
		shadow     bool
		want       string
	}{
		{"a.t", "plain", false, `clean  [] "plain"`},
		{"a.t", "CARD", false, `flagged  [credit_card] "CARD"`},
		{"a.t", "TOKEN", false, `blocked  [github_token] null`},
		{"vault.t", "CARD", false, `clean  [] "CARD"`},
		{"vault.t", "TOKEN", false, `redacted  [github_token] "[redacted:github_token]"`},
		{"a.t", "TOKEN", true, `clean blocked [github_token] "TOKEN"`},
	} {
		message := jsonval.NewObject(jsonval.Field("text", jsonval.NewString(secrets.Replace(c.text))))
		in := load(t, source, engine.Options{Shadow: c.shadow}).Inspect(lang.Call{Tool: c.tool}, message)
		got := fmt.Sprintf("%s %s %s %s", in.Outcome, in.Would, in.Signals, in.Value.Get("text"))
		if got != secrets.Replace(c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestExplain(t *testing.T) {
	e := load(t, offerPolicy, engine.Options{})
	var got []string
	for _, result := range replay.New(e).Explain(lang.Call{Tool: "picky"}) {
		got = append(got, result.Rule+":"+strings.Join(result.Field, "."))
	}
	want := "barred:tool picky:args.0 some:tool held:tool masked:tool unseen:tool named: " +
		"guarded:tool asked:tool limited:tool trial:tool"
	if strings.Join(got, " ") != want {
		t.Errorf("got %s", got)
	}
}

func TestAnOfferIsForEveryHour(t *testing.T) {
	e := load(t, `
policies:
  p:
    default_verdict: deny
    rules:
      - {id: day, tool: day, during: {hours: "09:00-17:00", zone: UTC}, verdict: allow}
      - {id: ended, tool: ended, expires: 2026-01-01, verdict: allow}
      - {id: rest, tool: [frozen, unseen], verdict: allow}
    guards:
      - {id: frozen, tool: frozen, during: {hours: "09:00-17:00", zone: UTC}, verdict: deny}
      - {id: unseen, tool: unseen, surface: inbound, during: {hours: "09:00-17:00", zone: UTC}, verdict: deny}`,
		engine.Options{})
	for _, c := range []struct {
		tool          string
		hour          int
		offer, hosted string
	}{
		{"day", 12, "allow day", "allow day"},
		{"day", 22, "allow day", "deny default"},
		{"frozen", 12, "allow rest", "deny frozen"},
		{"frozen", 22, "allow rest", "allow rest"},
		{"unseen", 12, "deny unseen", "deny unseen"},
		{"unseen", 22, "allow rest", "allow rest"},
		{"ended", 12, "deny default", "deny default"},
	} {
		call := lang.Call{Tool: c.tool, Surface: lang.SurfaceInbound, At: time.Date(2026, 6, 1, c.hour, 0, 0, 0, time.UTC)}
		if offer, hosted := summary(e.Offer(call)), summary(e.OfferHosted(call)); offer != c.offer || hosted != c.hosted {
			t.Errorf("%s at %d: got %q and %q, want %q and %q", c.tool, c.hour, offer, hosted, c.offer, c.hosted)
		}
	}
}

func TestOfferToModel(t *testing.T) {
	for policy, want := range map[string]string{
		`rules: [{id: r, tool: a, verdict: deny}]`: "allow r",
		`default_verdict: deny`:                    "allow default",
		`default_verdict: deny, rules: [{id: r, tool: a, surface: response, verdict: allow}]`:   "allow default",
		`default_verdict: deny, rules: [{id: r, tool: "*", surface: response, verdict: allow}]`: "deny default",
		`rules: [{id: r, tool: a, surface: [inbound, response], verdict: deny}]`:                "deny r",
		`default_verdict: deny, guards: [{id: g, tool: a, surface: inbound, verdict: deny}]`:    "deny g",
		`shadow: true, rules: [{id: r, tool: a, surface: inbound, verdict: deny}]`:              "audit r would deny r",
	} {
		e := load(t, "policies: {p: {"+policy+"}}", engine.Options{})
		if got := summary(e.OfferToModel(lang.Call{Tool: "a", Surface: lang.SurfaceInbound})); got != want {
			t.Errorf("%s: got %s, want %s", policy, got, want)
		}
	}
}
