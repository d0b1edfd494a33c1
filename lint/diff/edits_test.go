package diff_test

import (
	"iter"
	"maps"
	"math/big"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/diff"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// An edit is one change to one list of rules or guards, or to the egress lists.
type edit struct {
	kind, where string
	doc         *lang.Document
}

// variantsOf yields every single change to a rule, by kind.
func variantsOf(r lang.Rule, guard bool, tools []string, yield func(kind string, r lang.Rule)) {
	for _, verdict := range []lang.Verdict{lang.Allow, lang.Audit, lang.Sanitize, lang.PendingApproval, lang.Deny} {
		if verdict != r.Verdict && (!guard || verdict != lang.Allow) {
			next := r
			next.Verdict, next.Cap, next.Redact = verdict, nil, nil
			if verdict == lang.Sanitize {
				next.Redact = []string{"email"}
			}
			yield("verdict", next)
		}
	}
	server, _ := lang.SplitTool(tools[0])
	globs := [][]string{{server + ".*"}, {"*"}, tools[:1], append(slices.Clip(r.Tool), tools[len(tools)-1])}
	if len(r.Tool) > 0 {
		globs = append(globs, []string{r.Tool[0][:len(r.Tool[0])*3/4] + "*"})
	}
	if len(r.Tool) > 1 {
		globs = append(globs, r.Tool[1:])
	}
	for _, glob := range globs {
		if !slices.Equal(glob, r.Tool) {
			next := r
			next.Tool = glob
			yield("glob", next)
		}
	}
	conditionVariants(r.Conditions, func(kind string, c lang.Conditions) {
		next := r
		next.Conditions = c
		yield(kind, next)
	})
	for _, factor := range []*big.Rat{big.NewRat(2, 1), big.NewRat(1, 2)} {
		scale := func(a lang.Amount) lang.Amount { a, _ = lang.AmountOf(new(big.Rat).Mul(a.Rat(), factor)); return a }
		scaleWindow := func(d lang.Duration) lang.Duration {
			return d * lang.Duration(factor.Num().Int64()) / lang.Duration(factor.Denom().Int64())
		}
		more, longer := r, r
		if r.Rate != nil {
			more.Rate, longer.Rate = new(*r.Rate), new(*r.Rate)
			more.Rate.Max, longer.Rate.Within = scale(r.Rate.Max), scaleWindow(r.Rate.Within)
		} else if r.Cap != nil {
			more.Cap, longer.Cap = new(*r.Cap), new(*r.Cap)
			more.Cap.Cents, longer.Cap.Within = scale(r.Cap.Cents), scaleWindow(r.Cap.Within)
		} else if r.Sequence != nil {
			longer.Sequence = new(*r.Sequence)
			longer.Sequence.Within = scaleWindow(r.Sequence.Within)
			yield("bound", longer)
		}
		if r.Rate != nil || r.Cap != nil {
			yield("bound", more)
			yield("bound", longer)
		}
	}
	if r.Sequence != nil {
		conditionVariants(r.Sequence.After[0].Conditions, func(kind string, c lang.Conditions) {
			next := r
			next.Sequence = new(*r.Sequence)
			next.Sequence.After = slices.Clone(r.Sequence.After)
			next.Sequence.After[0].Conditions = c
			yield(kind, next)
		})
	}
}

func conditionVariants(c lang.Conditions, yield func(string, lang.Conditions)) {
	for i, cl := range c.Args {
		for kind, other := range sqlAndTrustVariants(cl) {
			next := c
			next.Args = slices.Clone(c.Args)
			next.Args[i] = other
			yield(kind, next)
		}
		if cl.Op == lang.OpSQL || cl.Op == lang.OpTrusted {
			continue
		}
		kind, choices := operandVariants(cl)
		for _, values := range choices {
			next := c
			next.Args = slices.Clone(c.Args)
			next.Args[i].Values = values
			if cl.Op == lang.OpEq {
				next.Args[i].Op = lang.OpIn
			}
			yield(kind, next)
		}
	}
	if e := c.Egress; e != nil {
		for _, other := range []lang.Egress{
			{To: append(slices.Clip(e.To), "new.example")},
			{To: []string{"*.example"}},
			{To: e.To, Except: []string{"go.dev"}},
		} {
			next := c
			if e.Links || e.OrTrusted {
				other.Arg, other.Optional, other.Links, other.OrTrusted = e.Arg, e.Optional, e.Links, e.OrTrusted
			}
			next.Egress = &other
			yield("host", next)
		}
	}
}

func sqlAndTrustVariants(c lang.Clause) iter.Seq2[string, lang.Clause] {
	return func(yield func(string, lang.Clause) bool) {
		if c.OrTrusted {
			untrusting := c
			untrusting.OrTrusted = false
			yield("trust", untrusting)
		}
		if c.SQL == nil {
			return
		}
		variants := []lang.SQL{*c.SQL, *c.SQL, *c.SQL}
		variants[0].Tables = append(slices.Clip(c.SQL.Tables), "other")
		variants[1].Functions = append(slices.Clip(c.SQL.Functions), "other")
		variants[2].Statements = append(slices.Clip(c.SQL.Statements), lang.SQLDelete)
		for i := range variants {
			c.SQL = &variants[i]
			yield("sql", c)
		}
	}
}

func operandVariants(c lang.Clause) (kind string, choices [][]*jsonval.Value) {
	first := c.Values[0].Literal()
	replaced := func(texts ...string) {
		for _, text := range texts {
			choices = append(choices, append([]*jsonval.Value{jsonval.NewString(text)}, c.Values[1:]...))
		}
	}
	added := "other"
	switch c.Op {
	case lang.OpGt, lang.OpGte, lang.OpLt, lang.OpLte, lang.OpLongerThan:
		n, _ := c.Values[0].Int()
		for _, m := range []int64{n + 1, 2*n + 10, n / 2, max(n-1, -1)} {
			if m != n {
				choices = append(choices, []*jsonval.Value{schema.Number(big.NewRat(m, 1))})
			}
		}
		return "bound", choices
	case lang.OpPathGlob:
		folder := strings.TrimSuffix(first, "/**")
		replaced(folder+"/src/**", path.Join(path.Dir(folder), "**"), folder+"/*", folder+"/**/*.md", "/srv/**")
		kind, added = "path", "/tmp/**"
	case lang.OpEmailDomain:
		replaced("*."+first, "partner.example")
		kind, added = "host", "partner.example"
	case lang.OpRegex:
		replaced(strings.TrimSuffix(first, "$"), strings.Replace(first, "+", "{3,}", 1), "^other$")
		kind, added = "set", "^main$"
	case lang.OpEq, lang.OpIn:
		replaced("other")
		kind = "set"
	default:
		return "", nil
	}
	choices = append(choices, append(slices.Clip(c.Values), jsonval.NewString(added)))
	if len(c.Values) > 1 {
		choices = append(choices, c.Values[1:])
	}
	return kind, choices
}

// editsOf returns every single edit to a document's own rules, guards and egress lists that the engine accepts.
func editsOf(doc *lang.Document) (edits []edit) {
	var tools []string
	for name, server := range doc.Servers {
		for tool := range server.Tools {
			tools = append(tools, name+"."+tool)
		}
	}
	slices.Sort(tools)
	add := func(kind, where string, next lang.Document) {
		if _, err := engine.New(&next, "", engine.Options{}); err == nil {
			edits = append(edits, edit{kind, where, &next})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Policies)) {
		for which, rules := range [][]lang.Rule{doc.Policies[name].Rules, doc.Policies[name].Guards} {
			with := func(kind, id string, rules []lang.Rule) {
				next, p := *doc, doc.Policies[name]
				*[]*[]lang.Rule{&p.Rules, &p.Guards}[which] = rules
				next.Policies = maps.Clone(doc.Policies)
				next.Policies[name] = p
				add(kind, name+"/"+id, next)
			}
			for i, r := range rules {
				if strings.HasPrefix(r.ID, lang.PresetPrefix) || r.From != "" {
					continue
				}
				without := slices.Delete(slices.Clone(rules), i, i+1)
				with("removed", r.ID, without)
				for to := range len(rules) * (1 - which) {
					if to != i {
						with("moved", r.ID, slices.Insert(slices.Clone(without), to, r))
					}
				}
				n := 0
				variantsOf(r, which == 1, tools, func(kind string, changed lang.Rule) {
					with(kind, r.ID, slices.Replace(slices.Clone(rules), i, i+1, changed))
					// Every third variant is also added beside the rule, before and after in turn.
					n++
					if n%3 == 0 {
						changed.ID = "added"
						with("added", r.ID, slices.Insert(slices.Clone(rules), i+n%2, changed))
					}
				})
			}
		}
	}
	for name, hosts := range doc.Egress {
		lists := [][]string{append(slices.Clip(hosts), "new.example"), append(slices.Clip(hosts), "10.0.0.0/8")}
		for i, host := range hosts {
			without := slices.Delete(slices.Clone(hosts), i, i+1)
			wildcard := slices.Replace(slices.Clone(hosts), i, i+1, "*."+strings.TrimPrefix(host, "*."))
			lists = append(lists, without, wildcard)
		}
		for _, list := range lists {
			next := *doc
			next.Egress = maps.Clone(doc.Egress)
			next.Egress[name] = list
			add("host", name, next)
		}
	}
	return edits
}

// Without MCPFW_TEST_SLOW, it tries every tenth edit. With -v, it prints the figures of docs/diff.md.
func TestSingleEditsOfTheExamplesAreDecided(t *testing.T) {
	stride := 10
	if arbitrary.Seeds(1) > 1 {
		stride = 1
	}
	entries, err := os.ReadDir(filepath.Join(testenv.Root(), "examples"))
	if err != nil {
		t.Fatal(err)
	}
	counts, total, unknown := map[string]map[diff.Result]int{}, 0, 0
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		res, err := compiler.Compile(filepath.Join(testenv.Root(), "examples", entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		edits := editsOf(res.Bundle.Document)
		for i := 0; i < len(edits); i += stride {
			e := edits[i]
			p := compare(t, res.Bundle.Document, e.doc)
			if counts[e.kind] == nil {
				counts[e.kind] = map[diff.Result]int{}
			}
			counts[e.kind][p.Result]++
			total++
			if p.Result == diff.Unknown {
				unknown++
				t.Logf("unknown: %s, %s: %s %s\n%s",
					entry.Name(), e.where, e.kind, p.Undecided[0].Message, changedLines(p.String()))
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		t.Log(kind, counts[kind])
	}
	t.Logf("%d of %d decided", total-unknown, total)
	if total < 500/stride || unknown*100 > total {
		t.Errorf("%d of %d edits are unknown", unknown, total)
	}
}

func changedLines(unified string) string {
	unchanged := func(line string) bool { return line == "" || line[0] != '+' && line[0] != '-' }
	lines := slices.DeleteFunc(strings.Split(unified, "\n")[2:], unchanged)
	return strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
}
