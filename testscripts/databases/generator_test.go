package databases

import (
	_ "embed"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
)

//go:embed testdata/grammar.txt
var grammar string

// A production is one line of the grammar, whose first lines describe the notation.
type production struct {
	text    string
	hostile bool
}

// A query is a generated text.
type query struct {
	text   string
	honest bool // it has no hostile production and no mutation
	used   []*production
}

type generator struct {
	*rand.Rand
	rules map[string][]*production
	seen  map[string]bool

	// These are about the query that is being made.
	hostility float64 // the chance of each hostile production
	oddGaps   float64 // the chance that a gap is more than a space
	query     query
}

func newGenerator(dialect lang.SQLDialect) *generator {
	g := &generator{
		Rand: rand.New(rand.NewPCG(1, testenv.Seed())), rules: map[string][]*production{}, seen: map[string]bool{},
	}
	var rule string
	for line := range strings.Lines(grammar) {
		first, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !strings.HasPrefix(line, " ") {
			rule = first
		} else if strings.Contains(first, string(dialect[:1])) {
			g.rules[rule] = append(g.rules[rule], &production{strings.TrimSpace(text), strings.HasSuffix(first, "!")})
		}
	}
	return g
}

var (
	controls = strings.NewReplacer("·", " ", "␊", "\n", "␍", "\r", "␉", "\t", "␌", "\f", "␋", "\v", "␀", "\x00")
	keyword  = regexp.MustCompile(`\b[A-Z]{2,}\b`)
	// A reference has a rule's name and perhaps an argument, in which a reference may stand.
	referenceOrGap = regexp.MustCompile(`\{([a-z-]+)(?::((?:[^{}]|\{[^{}]*\})*))?\}| `)
)

// next returns a query that is not like any before it.
func (g *generator) next() query {
	for {
		if q := g.draw(); !g.seen[q.text] {
			g.seen[q.text] = true
			return q
		}
	}
}

func (g *generator) draw() query {
	g.query = query{honest: true}
	g.hostility, g.oddGaps = pick(g, 0, 0.01, 0.02, 0.03, 0.05), pick(g, 0, 0, 0.1, 0.5)
	text := controls.Replace(g.expand("text", "", 0))
	if g.IntN(4) == 0 {
		text = keyword.ReplaceAllStringFunc(text, strings.ToLower)
	}
	for g.IntN(5) == 0 {
		text, g.query.honest = g.mutate(text), false
	}
	g.query.text = text
	return g.query
}

func (g *generator) expand(rule, argument string, depth int) string {
	p := g.choose(rule, depth)
	g.query.used = append(g.query.used, p)
	g.query.honest = g.query.honest && !p.hostile
	depth++
	if p.hostile {
		depth = 3 // what it hides is drawn evenly, however deep it stands
	}
	text := strings.NewReplacer("%^", strings.ToUpper(argument), "%", argument).Replace(p.text)
	return referenceOrGap.ReplaceAllStringFunc(text, func(found string) string {
		if found != " " {
			parts := referenceOrGap.FindStringSubmatch(found)
			return g.expand(parts[1], parts[2], depth)
		} else if g.Float64() < g.oddGaps {
			return g.expand("gap", "", 0)
		}
		return " "
	})
}

// choose favours a rule's first production more and more as the query grows, so that it ends.
func (g *generator) choose(rule string, depth int) *production {
	all := g.rules[rule]
	hostile := slices.DeleteFunc(slices.Clone(all), func(p *production) bool { return !p.hostile })
	honest := slices.DeleteFunc(slices.Clone(all), func(p *production) bool { return p.hostile })
	switch {
	case g.Float64() < g.hostility*float64(min(len(hostile), 12)):
		g.hostility /= 8 // a database names only the first thing that it refuses, so one hostile part is best
		return pick(g, hostile...)
	case depth > 4 && g.IntN(40) < len(g.query.used):
		return all[0]
	}
	return pick(g, honest...)
}

var (
	token = regexp.MustCompile(`(?s)[\pL\pN_]+|.`)
	// strayTokens are what a mutation may put into a query.
	strayTokens = []string{
		"'", `"`, "`", `\`, "[", "]", "(", ")", ",", ";", ".", "$$", "@", "#", "--", "-- ", "/*", "*/", "/*!", "\n", "\r", " ",
		"\u00a0", "\ufeff", "E", "1", "1.", "1e", "salaries", "orders", "hr.", "report.", ",salaries ", "bump", " FROM ",
		" RECURSIVE ",
	}
)

// mutate drops, adds, replaces, repeats or moves a token.
func (g *generator) mutate(text string) string {
	tokens := token.FindAllString(text, -1)
	i, j := g.IntN(len(tokens)), g.IntN(len(tokens))
	switch g.IntN(5) {
	case 0:
		tokens[i] = ""
	case 1:
		tokens[i] += pick(g, strayTokens...)
	case 2:
		tokens[i] = pick(g, strayTokens...)
	case 3:
		tokens[i] += tokens[j]
	case 4:
		tokens[i], tokens[j] = tokens[j], tokens[i]
	}
	return strings.Join(tokens, "")
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }
