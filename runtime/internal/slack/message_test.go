package slack

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

func TestMain(m *testing.M) {
	testenv.ConfigureRapid(20261231, 500)
	os.Exit(m.Run())
}

// contents returns a message's texts, its preformatted ones, and its buttons' actions.
func contents(elements ...element) (texts, blocks, actions []string) {
	for _, e := range elements {
		switch e := e.(type) {
		case span:
			texts = append(texts, e.Text)
		case button:
			actions = append(actions, e.ActionID)
		case block:
			t, b, a := contents(e.Elements...)
			if e.Type == "rich_text_preformatted" {
				b = t
			}
			texts, blocks, actions = append(texts, t...), append(blocks, b...), append(actions, a...)
		}
	}
	return texts, blocks, actions
}

func TestAMessageIsBoundedAndApprovableOnlyIfItShowsTheCall(t *testing.T) {
	pieces := []string{"a", "é", "😀", "\u202e", "\U000e0041", "\n", `"`, `\`, "://", "<!here>", " "}
	texts := rapid.Custom(func(t *rapid.T) string {
		unit := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3).Draw(t, "pieces"), "")
		return strings.Repeat(unit, rapid.SampledFrom([]int{1, 1, 1, 1, 2, 30, 299, 301, 1490, 2990}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		text := func() string { return texts.Draw(t, "text") }
		a := approvals.Approval{
			ID: "apr_1", State: approvals.Pending, Tool: text(), Subject: text(), Caller: text(), Skill: text(),
			Rule: text(), Reason: text(), ApprovedBy: lang.Approvers{{Caller: text()}},
			Requirements: engine.Requirements{{Rule: text(), Requirement: lang.Requirement{Quorum: 3}}},
		}
		args := jsonval.NewObject(jsonval.TextField(text(), text()), jsonval.Field("n", jsonval.MustParse("1.50")))
		inputs := jsonval.NewObject(jsonval.TextField("answer", text()))
		a.Args, a.Inputs, a.Destination, a.Cwd = args.Bytes(), inputs.Bytes(), text(), text()
		a.Untrusted = slices.Repeat([]lang.Untrusted{{Arg: text(), Value: text()}}, 16)

		m := render(a, "")
		shown, blocks, actions := contents(m.blocks[0], m.blocks[1])
		all := strings.Join(shown, "")
		hidden := strings.ContainsFunc(strings.ReplaceAll(all, "\n", ""), lang.Invisible)
		if len(all) > 8000 || !utf8.ValidString(all) || hidden || strings.Contains(all, "://") {
			t.Fatalf("the message has %d bytes: %q", len(all), all)
		}
		isCut := func(field string) bool { return field != "" && !slices.Contains(shown, escape(field)) }
		parse := func(text string) *jsonval.Value {
			v, _ := jsonval.Parse([]byte(text), jsonval.Limits{})
			return v
		}
		whole := args.Equal(parse(blocks[0])) && inputs.Equal(parse(blocks[1])) &&
			!slices.ContainsFunc([]string{a.Tool, a.Subject, a.Caller, a.Destination, a.Cwd}, isCut)
		if m.whole != whole || slices.Contains(actions, approveAction) != whole {
			t.Fatalf("whole is %t, with the buttons %v: %q", m.whole, actions, all)
		}
	})
}

func TestAMessageNamesTheFirstValuesThatWereNotTrusted(t *testing.T) {
	a := approvals.Approval{ID: "apr_1", State: approvals.Pending, Tool: "mail.send"}
	for _, value := range []string{"a", "b", "<!here>", "d", "e"} {
		a.Untrusted = append(a.Untrusted, lang.Untrusted{Arg: "to", Value: value})
	}
	shown, _, _ := contents(render(a, "").blocks[0])
	const want = `Not trusted: to = "a"Not trusted: to = "b"Not trusted: to = "<!here>"And 2 more`
	if got := strings.ReplaceAll(strings.Join(shown, ""), "\n", ""); !strings.Contains(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAToolWhoseNameTheStoreHasCutCannotBeApproved(t *testing.T) {
	a := approvals.Approval{ID: "apr_1", State: approvals.Pending, Tool: plain.Cut(strings.Repeat("a", 250), 200)}
	if render(a, "").whole {
		t.Error("the message passes for whole")
	}
}
