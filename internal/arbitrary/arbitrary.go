// Package arbitrary generates random policy documents and calls, for property tests that check lint's prover against
// the engine. Documents and calls share a small set of names and values. As a result rules overlap, calls are near the
// boundaries of conditions, and a test soon finds a counterexample to a wrong proof. Start at [New].
package arbitrary

import (
	"math/rand/v2"
	"slices"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Source generates random values. Each Source keeps to one or two topics, such as paths or numbers, so that
// its calls often match its rules.
type Source struct {
	*rand.Rand
	topics    []topic
	scopes    []lang.Scope
	ruleCount int
	// These say that rules also read who calls, and when.
	people, times bool
	trusts        bool // policies have `trust`, and rules ask for it
	dialect       lang.SQLDialect
	keySubject    string   // bob's
	needsCoercion bool     // set by [Source.CoercePair]
	subjects      []string // if set, tokens have only these
}

// New returns the Source for a seed.
func New(seed uint64) *Source {
	s := &Source{Rand: rand.New(rand.NewPCG(seed, 1+testenv.Seed())), scopes: scopes}
	for range 1 + s.IntN(2) {
		t := Pick(s, append(slices.Clip(topics), sqlTopic, Pick(s, commandTopics...))...)
		t.args = Some(s, 2, t.args...)
		s.topics = append(s.topics, t)
	}
	s.people, s.times = s.Chance(3), s.Chance(4)
	s.trusts = s.Chance(5)
	s.keySubject = Pick(s, "", "", "ann", "e")
	if s.people && s.Chance(3) {
		s.KeepToPeople()
	}
	return s
}

func pathTopic() topic {
	return topics[slices.IndexFunc(topics, func(t topic) bool { return t.ops[0] == lang.OpPathGlob })]
}

// PatternsAndPaths returns every operand of `path_glob` that is drawn, and every value that is drawn with them.
func PatternsAndPaths() (patterns, paths []string) {
	t := pathTopic()
	return lang.Clause{Values: parseList(t.operands[lang.OpPathGlob])}.Texts(), lang.Clause{Values: t.values}.Texts()
}

// KeepToPaths makes paths the Source's only topic.
func (s *Source) KeepToPaths() {
	t := pathTopic()
	t.args = Some(s, 2, t.args...)
	s.topics = []topic{t}
}

// Pick returns one of the choices.
func Pick[T any](s *Source, choices ...T) T { return choices[s.IntN(len(choices))] }

// Some returns a random selection of the choices: at least one, and no more than the limit. It often returns just one.
func Some[T any](s *Source, limit int, choices ...T) []T {
	var some []T
	for _, i := range s.Perm(len(choices))[:min(len(choices), 1+s.IntN(limit)*s.IntN(2))] {
		some = append(some, choices[i])
	}
	return some
}

// Chance returns true with probability 1/n.
func (s *Source) Chance(n int) bool { return s.IntN(n) == 0 }

// A topic is a group of related operators, with the operands, argument names and values that exercise them.
type topic struct {
	operands map[lang.Op]string // for each operator, JSON values separated by commas
	ops      []lang.Op
	args     []string         // what clauses select: a path such as $.text, or an argument kind such as url
	keys     []string         // the argument names of calls
	values   []*jsonval.Value // the argument values of calls, near the boundaries of the operands
}

func parseList(text string) []*jsonval.Value { return jsonval.MustParse("[" + text + "]").Elems() }

const (
	bounds = `1, 5, 5.5, 10`
	hosts  = `"a.example", "a.example:443", "a.example:80", "*.a.example", "x.a.example", "b.example",
		"10.0.0.0/8", "10.1.0.0/16", "10.1.2.3", "internal", "listed", "*"`
)

var topics = []topic{
	{
		ops: []lang.Op{lang.OpEq, lang.OpIn, lang.OpGlob, lang.OpContains, lang.OpRegex, lang.OpLongerThan},
		operands: map[lang.Op]string{
			lang.OpEq: `"a", "A", "ab", "a ", "true", true, 5, "5"`, lang.OpIn: `"a", "b", "ab", "a b", 5`,
			lang.OpGlob:     `"a*", "A*", "ab*", "*b", "*a*", "a?", "a *", "a ", "*", "a", "5*", "5"`,
			lang.OpContains: `"a", "A", "ab", "a ", "5"`,
			lang.OpRegex:    `"^a", "^a$", "^(a|b)$", "b$", "a", "^5$"`, lang.OpLongerThan: `0, 1, 2`,
		},
		args: []string{"$.text", "$.text", "$.note", "$.extra", "$..*", "$.list[*]", "$.extra.text"},
		keys: []string{"text", "note", "extra", "list"},
		values: parseList(`"a", "A", "b", "ab", "AB", "a ", " a", "a b", "ba", "",
			"5", "5.0", " 5", 5, 5.0, 5e0, 50, 1e99999999999, true, "true"`),
	},
	{
		ops: []lang.Op{lang.OpGt, lang.OpGte, lang.OpLt, lang.OpLte, lang.OpEq, lang.OpIn},
		operands: map[lang.Op]string{
			lang.OpGt:  bounds,
			lang.OpGte: bounds,
			lang.OpLt:  bounds,
			lang.OpLte: bounds,
			lang.OpEq:  bounds + `, "5", "lots"`,
			lang.OpIn:  bounds,
		},
		args: []string{"$.n", "$.n", "$.extra", "$..*", "$..n"}, keys: []string{"n", "extra"},
		values: parseList(`0, 1, 3, 5, 5.0, 5.2, 5.5, 7, 10, 20, "5", "5.0", " 5", "20", "lots", 1e99999999999`),
	},
	{
		ops: append(slices.Repeat([]lang.Op{lang.OpPathGlob}, 6), lang.OpEq, lang.OpEq, lang.OpGlob),
		operands: map[lang.Op]string{
			lang.OpPathGlob: `"/w/**", "/w/a/**", "/w/*", "/w/a", "/W/**", "/e/**", "/e/*.k", "**/a/**", "**/*.k",
				"/w/*.m", "a/**", "/home/b/.s/**", "**/b/.s/**", "~/.s/**", "/**", "**", "c:/w/**", "/file/w/**",
				"{{project}}/**", "{{project}}/a/**", "{{home}}/.s/**", "{{project}}/*.k", "{{home}}/**",
				"{{home}}/b/.s/**", "{{home}}/**/b/.s/**", "{{project}}*", "~/**", "**/.s/**", "**/*/.s/**",
				"//w/a/**", "/w/personal/**", "/w/P*/**", "/w/PERSON~1/**"`,
			lang.OpEq:   `"/w/a", "/e/x.k", "file:///w/a", "a/x", "x.k", "{{project}}/a"`,
			lang.OpGlob: `"{{project}}/*", "{{project}}/a*", "{{project}}*", "{{home}}/*", "/w/*"`,
		},
		args: []string{"$.path", "$.path", "path", "path", "$.uri", "$.file", "$.new_source"},
		keys: []string{"path", "path", "file", "uri"},
		values: parseList(`"/w", "/w/a", "/w/a/x", "/w/x", "/W/a", "/w/A/x", "/e/x.k", "/w/x.k", "/w/x.m", "/w/x.k:.m",
			"a/x", "w/x", "x.k", "/", "/w/../e/x.k", "/w/%2e%2e/e/x.k",
			"e/x.k", "../e/x.k", ".s/x", "/.s/x", "/w/.s/x", "c:\\w\\x.k",
			"../w/a", "~/.s/x", "/home/b/.s/x", "file:///w/a", "/w\\a", "c:\\w\\a", "https://a.example/", 5,
			"//w/a/x", "\\\\w\\a\\x.k", "/w/PERSON~1/x", "/w/X~1.K", "C:x.k",
			"file:////w/a", "//./w/a/x", "/??/w/x.k", "/c/Users/b/.s/x"`),
	},
	{
		ops:      []lang.Op{egress, egress, egress, lang.OpCIDR},
		operands: map[lang.Op]string{egress: hosts, lang.OpCIDR: `"10.0.0.0/8", "10.1.0.0/16", "11.0.0.0/8"`},
		args:     []string{"url", "url", "$.url", "$.host"}, keys: []string{"url", "url", "host"},
		values: parseList(`"https://a.example/", "http://a.example/", "a.example", "https://a.example:8443",
			"https://x.a.example/", "https://y.a.example/", "https://b.example/", "https://a.example\\@b.example/",
			"10.1.2.3", "http://10.2.0.1/", "10.0.0.0/7", "10.1.0.0/24", "11.0.0.1", "data:,x", "http://[/", "file:///w/a", 5,
			"javascript://a.example/", "a.example://b.example/", "notes://a b", "view-source:https://a.example/", "../a", "",
			"see a.example.com, https://a.example/", "https://a.example/?u=https://b.example/", "none"`),
	},
	{
		ops:      []lang.Op{lang.OpEmailDomain},
		operands: map[lang.Op]string{lang.OpEmailDomain: `"a.example", "*.a.example", "x.a.example", "b.example"`},
		args:     []string{"$.text", "$.note"}, keys: []string{"text", "note"},
		values: parseList(`"u@a.example", "u@x.a.example", "u@y.a.example", "u@b.example",
			"u@a.example, u@b.example", "u%b.example@a.example", "nobody"`),
	},
	{
		ops:      []lang.Op{lang.OpDetect, lang.OpDetect, lang.OpContains},
		operands: map[lang.Op]string{lang.OpDetect: `"pii", "ssn_us", "email"`, lang.OpContains: `"@", "a"`},
		args:     []string{"$..*", "$.text"}, keys: []string{"text", "note"},
		values: parseList(`"a", "ada@corp-mail.org", "412-13-2456", "ada@corp-mail.org 412-13-2456"`),
	},
}

const egress lang.Op = "egress"

var singleValueOps = []lang.Op{lang.OpEq, lang.OpGt, lang.OpGte, lang.OpLt, lang.OpLte, lang.OpLongerThan}

// Lists returns the egress lists that conditions may name.
func (s *Source) Lists() map[string][]string {
	return map[string][]string{"listed": Some(s, 3, "a.example", "*.a.example", "b.example", "10.1.0.0/16")}
}

// AddCondition adds a random clause or egress condition to c. If permission is true, the condition is valid in a rule
// that lets calls through (see [lang.Rule.IsPermission]).
func (s *Source) AddCondition(c *lang.Conditions, permission bool) {
	t := Pick(s, s.topics...)
	clause := lang.Clause{Op: Pick(s, t.ops...), Not: s.Chance(4), Optional: s.Chance(5)}
	clause.Arg = Some(s, 2, t.args...)
	if slices.ContainsFunc(clause.Arg, func(arg string) bool { return arg[0] != '$' }) {
		clause.Arg, clause.Kind = nil, lang.ArgKind(slices.Max(clause.Arg))
	}
	operands := parseList(t.operands[clause.Op])
	clause.Values = Some(s, 3, operands...)
	switch {
	case s.Chance(10):
		clause.Op, clause.Values = lang.OpExists, []*jsonval.Value{jsonval.NewBool(s.Chance(2))}
	case s.trusts && s.Chance(6):
		clause.Op, clause.Values = lang.OpTrusted, []*jsonval.Value{jsonval.NewBool(!s.Chance(4))}
	case clause.Op == egress:
		c.Egress = &lang.Egress{To: clause.Texts(), Arg: clause.Arg, Optional: clause.Optional, Links: s.Chance(4)}
		c.Egress.OrTrusted = s.trusts && s.Chance(2)
		if s.Chance(2) {
			c.Egress.Except = lang.Clause{Values: Some(s, 2, operands[:len(operands)-1]...)}.Texts()
		}
		return
	case slices.Contains(singleValueOps, clause.Op):
		clause.Values = clause.Values[:1]
	case clause.Op == lang.OpSQL:
		clause.Values, clause.SQL = nil, s.sql(permission != clause.Not)
	case clause.Op == lang.OpDetect:
		clause.Not = clause.Not || permission
	case clause.Op == lang.OpRuns || clause.Op == lang.OpTouches:
		s.setCommandOptions(&clause, operands, permission)
	case clause.Op == lang.OpPathGlob:
		clause.Ancestors = s.Chance(8)
		if s.Chance(6) {
			clause.Except = lang.Clause{Values: Some(s, 2, operands...)}.Texts()
		}
	}
	written := slices.Concat(clause.Texts(), clause.Except, clause.Redirects)
	clause.Expands = match.Placeholders(written...) != nil || slices.Contains(written, lang.ReadOnlyCommands) ||
		slices.Contains(written, lang.LoopbackCommands)
	clause.IgnoreCase = s.Chance(8)
	clause.OrTrusted = s.trusts && match.OperatorOf(clause.Op).TakesOrTrusted() && s.Chance(2)
	if s.Chance(8) {
		clause.Match = Pick(s, lang.Any, lang.All)
	}
	c.Args = append(slices.Clip(c.Args), clause)
}

// Args returns a call's arguments. Some have lists, nested objects, JSON in a string, or keys in another case.
func (s *Source) Args() *jsonval.Value {
	args := jsonval.NewObject()
	for _, t := range s.topics {
		for _, key := range Some(s, 3, t.keys...) {
			v := Pick(s, t.values...)
			switch s.IntN(24) {
			case 0, 1:
				v = jsonval.NewArray(v, Pick(s, t.values...))
			case 2:
				v = Pick(s, parseList(`null, [], {}`)...)
			case 3:
				v = jsonval.NewObject(jsonval.Field(key, v))
			case 4, 5:
				args = args.With(string(key[0]-'a'+'A')+key[1:], Pick(s, append(parseList(`null`), t.values...)...))
			case 6:
				key = string(key[0]-'a'+'A') + key[1:]
			case 7:
				v = nil
			case 8:
				object := jsonval.NewObject(jsonval.Field(Pick(s, t.keys...), v))
				v = jsonval.NewString(Pick(s, jsonval.NewArray(v), object, jsonval.NewNull()).String())
			}
			args = args.With(key, v)
		}
	}
	return args
}

// Inputs returns the inputResponses of a follow-up request.
func (s *Source) Inputs() *jsonval.Value {
	return jsonval.NewObject().WithPath(s.Args(), "q", "content")
}

// Call returns a call with only the fields that a clause can read.
func (s *Source) Call() lang.Call {
	call := lang.Call{Args: s.Args()}
	if s.Chance(12) {
		call.Inputs = s.Inputs()
	}
	if s.Chance(8) {
		call.Destination = Pick(s, "https://a.example/", "b.example", "10.1.2.3")
	}
	if s.Chance(2) {
		call.Folders = s.Folders()
	}
	if s.people {
		call.Subject, call.Claims = s.token()
	}
	return call
}

// Folders returns a call's folders, which are among those that patterns name. Some are missing or in doubt.
func (s *Source) Folders() lang.Folders {
	return lang.Folders{
		Cwd:     Pick(s, "", "/w", "/w", "/w/a", "/e", "/home/b", "c:/w"),
		Home:    Pick(s, "", "/home/b", "/home/b", "/w", "/home", "/"),
		Project: Pick(s, "", "/w", "/w", "/w/a", "/e", "/home/b/.s", "c:/w"),
	}
}

// Schema returns one of a few schemas that declare different arguments. The last three need repair.
func (s *Source) Schema() *jsonval.Value {
	return Pick(s, parseList(`{"type":"object"},
		{"type":"object",
			"properties":{"text":{},"note":{},"list":{},"n":{},"path":{},"uri":{},"url":{},"host":{},"command":{},"args":{}}},
		{"type":"object","properties":{"text":{},"n":{},"path":{},"url":{},"command":{}}},
		{"type":"object","properties":{"note":{},"uri":{},"host":{}}},
		{"type":"object",
			"properties":{"note":{"type":["string","array","object"]},"text":{"type":["string","array"]},"n":{},"path":{}}},
		{"type":"object",
			"properties":{"text":{"type":"string"},"n":{"type":"number","maximum":10},"path":{},"url":{},"command":{}}},
		{"type":"object",
			"properties":{"text":{"type":"string"},"n":{"type":"integer","maximum":5},"path":{},"url":{},"command":{}},
			"additionalProperties":false},
		{"type":"object",
			"properties":{"text":{"enum":["a","b"]},"n":{},"path":{},"url":{},"command":{}},"required":["text"]},
		{"type":"dict",
			"properties":{"text":{"type":"str","required":true},"n":{"type":"int","maximum":"5"},"path":[],"url":{}}},
		{"type":"object",
			"properties":{"text":{"not":{"pattern":"("}},"n":{"type":"Count"},"path":{"$ref":"#/gone"},"extra":7}},
		{"$ref":"#/gone","properties":{"n":{"type":"number"},"list":{"type":"array"}}}`)...)
}
