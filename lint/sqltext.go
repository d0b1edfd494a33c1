package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// This file recognises arguments that are SQL, and their dialect, from what a policy and its pins say.

var (
	databaseName = lazyregexp.New(`(?i)(postgres|supabase|pgsql|\bpsql\b|\bpg\b)|(mysql|mariadb)|(sqlite|libsql)`)
	// otherLanguage names what the operator has no grammar for.
	otherLanguage = lazyregexp.New(`(?i)nosql|soql|salesforce|graphql|cypher|kusto|bigquery|snowflake|mssql|sql ?server|t-sql|` +
		`oracle|clickhouse|duckdb|databricks|athena|trino`)
	sqlWord = lazyregexp.New(`(?i)(^|[\W_])sql($|[\W_])`)
	// patternSyntax matches the parts of a regular expression that have letters but are no words.
	patternSyntax = lazyregexp.New(`\(\?[a-zA-Z]*[:)]|\\[a-zA-Z]|\[[^\]]*\]`)
	nameInPattern = lazyregexp.New(`[a-zA-Z_]\w*(\.[a-zA-Z_]\w*)?`)
)

var kindsByKeyword = map[string]lang.StatementKind{
	"select": lang.SQLSelect, "with": lang.SQLSelect, "explain": lang.SQLSelect, "insert": lang.SQLInsert,
	"update": lang.SQLUpdate, "delete": lang.SQLDelete, "truncate": lang.SQLDelete, "drop": lang.SQLDDL,
	"create": lang.SQLDDL, "alter": lang.SQLDDL, "begin": lang.SQLTransaction, "commit": lang.SQLTransaction,
}

var (
	beforeTable   = []string{"from", "join", "into", "table", "update"}
	otherKeywords = strings.Fields("where limit order group by having as on set values and or not union distinct " +
		"inner left right offset grant revoke show database schema all")
)

// wordsIn returns the words of a clause's operands, in lower case.
func wordsIn(cl lang.Clause) []string {
	text := strings.Join(cl.Texts(), " ")
	if cl.Op == lang.OpRegex {
		text = patternSyntax().ReplaceAllString(strings.ReplaceAll(text, `\.`, "."), " ")
	}
	return nameInPattern().FindAllString(strings.ToLower(text), -1)
}

// aboutTool returns what names and describes a tool and its server.
func (c *checker) aboutTool(name string) string {
	pin, _ := c.doc.Tool(name)
	serverName, _ := lang.SplitTool(name)
	server := c.doc.Servers[serverName]
	return strings.Join(slices.Concat([]string{name, pin.Definition.Get("description").Text(), server.URL},
		server.Command, sortedKeys(server.Env)), " ")
}

// aboutTools is [checker.aboutTool] for all the tools that some conditions name.
func (c *checker) aboutTools(conditions *lang.Conditions) (text string) {
	for _, name := range slices.Concat(conditions.Tool, namesOf(c.applicableTools(conditions))) {
		text += c.aboutTool(name) + " "
	}
	return text
}

// dialectOf returns the only dialect that the conditions' tools and their servers mention, or "".
func (c *checker) dialectOf(conditions *lang.Conditions) (found lang.SQLDialect) {
	for _, mention := range databaseName().FindAllStringSubmatch(c.aboutTools(conditions), -1) {
		if found != "" && found != groupOf(mention) {
			return ""
		}
		found = groupOf(mention)
	}
	return found
}

// readsSQLAsText reports whether a clause compares an argument that is plainly SQL as text, with no `sql` beside it.
func (c *checker) readsSQLAsText(conditions *lang.Conditions, cl lang.Clause) bool {
	isParsed := func(other lang.Clause) bool { return other.Op == lang.OpSQL && slices.Equal(other.Arg, cl.Arg) }
	if cl.Op != lang.OpRegex && cl.Op != lang.OpContains && cl.Op != lang.OpGlob || slices.ContainsFunc(conditions.Args, isParsed) {
		return false
	}
	return slices.ContainsFunc(cl.Arg, func(path string) bool { return c.isSQL(conditions, cl, path) }) &&
		!otherLanguage().MatchString(c.aboutTools(conditions))
}

func (c *checker) isSQL(conditions *lang.Conditions, cl lang.Clause, text string) bool {
	path, _ := match.ParseArgPath(text)
	var words []string
	for _, step := range path.Steps() {
		if step.Key != "" {
			words = match.NameWords(step.Key)
		}
	}
	if len(words) == 0 || !slices.Contains([]string{"sql", "query", "querie", "statement", "stmt"}, words[len(words)-1]) {
		return false
	}
	operands := wordsIn(cl)
	namesStatement := slices.ContainsFunc(operands, func(word string) bool { return word == "select" || word == "drop" })
	return slices.Contains(words, "sql") ||
		namesStatement && (slices.Contains(operands, "from") || slices.Contains(operands, "table")) ||
		slices.ContainsFunc(c.applicableTools(conditions), func(t *prover.Tool) bool {
			shapes := resolve(text, []*toolschema.Shape{c.side.Shape(t)}).shapes
			if len(shapes) == 0 {
				return false
			}
			pin, _ := c.doc.Tool(t.Name)
			described := shapes[0].Keyword("description").Text()
			return sqlWord().MatchString(t.Name + " " + cmp.Or(described, pin.Definition.Get("description").Text()))
		})
}

// sqlClauseFor writes an `sql` clause with the statements and tables that a clause on text names.
func (c *checker) sqlClauseFor(conditions *lang.Conditions, cl lang.Clause, allowList bool) string {
	var kinds []lang.StatementKind
	var tables []string
	words := wordsIn(cl)
	// In a pattern with no keyword, such as `salaries|payroll`, each word is a table.
	isKeyword := func(word string) bool { return kindsByKeyword[word] != "" || slices.Contains(otherKeywords, word) }
	namesTables := !allowList && !slices.ContainsFunc(words, isKeyword)
	for _, word := range words {
		if kind := kindsByKeyword[word]; kind != "" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
		if isKeyword(word) || slices.Contains(beforeTable, word) {
			namesTables = slices.Contains(beforeTable, word)
		} else if namesTables && !slices.Contains(tables, word) {
			tables = append(tables, word)
		}
	}
	switch {
	case kinds == nil && allowList:
		kinds = []lang.StatementKind{lang.SQLSelect}
	case kinds == nil && tables == nil:
		kinds = []lang.StatementKind{lang.SQLInsert, lang.SQLUpdate, lang.SQLDelete, lang.SQLDDL}
	}
	dialect, remark := c.dialectOf(conditions), ""
	if dialect == "" {
		dialect, remark = lang.Postgres, "  # or mysql, or sqlite"
	}
	operand := "dialect: " + string(dialect)
	if kinds != nil {
		operand += ", statements: " + flowList(kinds)
	}
	if tables != nil {
		operand += ", tables: " + flowList(tables)
	}
	arg, not := flowList(cl.Arg), ""
	if len(cl.Arg) == 1 {
		arg = arg[1 : len(arg)-1]
	}
	if cl.Not {
		not = ", not: true"
	}
	return fmt.Sprintf("{arg: %s, sql: {%s}%s}%s", arg, operand, not, remark)
}
