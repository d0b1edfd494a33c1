// Package sqlguess recognises arguments that are SQL, and their dialect, from what a policy and its pins say. Lint and the
// corpus use it to point at the operator `sql`. No verdict depends on it.
package sqlguess

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

var (
	databaseNames = map[lang.SQLDialect]func() *regexp.Regexp{
		lang.Postgres: lazyregexp.New(`(?i)postgres|supabase|pgsql|\bpsql\b|\bpg\b`),
		lang.MySQL:    lazyregexp.New(`(?i)mysql|mariadb`),
		lang.SQLite:   lazyregexp.New(`(?i)sqlite|libsql`),
	}
	// otherLanguage names what the operator has no grammar for.
	otherLanguage = lazyregexp.New(`(?i)nosql|soql|salesforce|graphql|cypher|kusto|bigquery|snowflake|mssql|sql ?server|` +
		`t-sql|oracle|clickhouse|duckdb|databricks|athena|trino`)
	sqlWord = lazyregexp.New(`(?i)(^|[\W_])sql($|[\W_])`)
	// patternSyntax matches the parts of a regular expression that have letters but are no words.
	patternSyntax = lazyregexp.New(`\(\?[a-zA-Z]*[:)]|\\[a-zA-Z]|\[[^\]]*\]`)
	nameInPattern = lazyregexp.New(`[a-zA-Z_]\w*(\.[a-zA-Z_]\w*)?`)
)

// about returns what names and describes some tools and their servers.
func about(doc *lang.Document, tools []string) string {
	var texts []string
	for _, name := range tools {
		pin, _ := doc.Tool(name)
		serverName, _ := lang.SplitTool(name)
		server := doc.Servers[serverName]
		texts = append(texts, name, pin.Definition.Get("description").Text(), server.URL)
		texts = slices.AppendSeq(append(texts, server.Command...), maps.Keys(server.Env))
	}
	return strings.Join(texts, "\n")
}

// Dialect returns the only dialect that the tools and their servers mention, or "".
func Dialect(doc *lang.Document, tools ...string) (found lang.SQLDialect) {
	text := about(doc, tools)
	for dialect, name := range databaseNames {
		if !name().MatchString(text) {
			continue
		}
		if found != "" {
			return ""
		}
		found = dialect
	}
	return found
}

// MayReadAsText is the part of [ReadsAsText] that needs no tools, and so is quick.
func MayReadAsText(clause lang.Clause) bool { return namedLikeSQL(clause) != nil }

// ReadsAsText reports whether a clause on some tools has a pattern for an argument that is plainly SQL.
func ReadsAsText(doc *lang.Document, clause lang.Clause, tools ...string) bool {
	words := Words(clause)
	// The operator cannot ask for a LIMIT or a WHERE.
	if len(words) == 1 && (words[0] == "limit" || words[0] == "where") {
		return false
	}
	isSQL := func(path match.ArgPath) bool {
		has := func(a, b string) bool { return slices.Contains(words, a) || slices.Contains(words, b) }
		return slices.Contains(keyWords(path), "sql") || has("select", "drop") && has("from", "table") ||
			slices.ContainsFunc(tools, func(tool string) bool { return sqlWord().MatchString(describe(doc, tool, path)) })
	}
	return slices.ContainsFunc(namedLikeSQL(clause), isSQL) && !otherLanguage().MatchString(about(doc, tools))
}

// namedLikeSQL returns the paths of a clause with patterns whose last key may name a text of SQL.
func namedLikeSQL(clause lang.Clause) (paths []match.ArgPath) {
	if clause.Op != lang.OpRegex && clause.Op != lang.OpContains && clause.Op != lang.OpGlob {
		return nil
	}
	for _, text := range clause.Arg {
		path, _ := match.ParseArgPath(text) // the compiler has checked it
		key := keyWords(path)
		if len(key) > 0 && slices.Contains([]string{"sql", "query", "querie", "statement", "stmt"}, key[len(key)-1]) {
			paths = append(paths, path)
		}
	}
	return paths
}

// keyWords returns the words of a path's last key.
func keyWords(path match.ArgPath) (words []string) {
	for _, step := range path.Steps() {
		if step.Key != "" {
			words = match.NameWords(step.Key)
		}
	}
	return words
}

// describe returns a tool's name with the description of its argument, or else with its own.
func describe(doc *lang.Document, tool string, path match.ArgPath) string {
	pin, _ := doc.Tool(tool)
	shape, declared := toolschema.ShapeOf(pin.InputSchema()), true
	for _, step := range path.Steps() {
		if step.Kind == match.StepKey && declared {
			shape, declared = shape.Property(step.Key)
		}
	}
	if !declared {
		return ""
	}
	return tool + " " + cmp.Or(shape.Keyword("description").Text(), pin.Definition.Get("description").Text())
}

// Words returns the words of a clause's operands, in lower case. A schema and its table are one word.
func Words(clause lang.Clause) []string {
	text := strings.Join(clause.Texts(), " ")
	if clause.Op == lang.OpRegex {
		text = patternSyntax().ReplaceAllString(strings.ReplaceAll(text, `\.`, "."), " ")
	}
	return nameInPattern().FindAllString(strings.ToLower(text), -1)
}

// IsCalled reports whether a word of a clause's operands is followed by a function's opening bracket.
func IsCalled(clause lang.Clause, word string) bool {
	text, call := strings.ToLower(strings.Join(clause.Texts(), "\n")), word+"("
	if clause.Op == lang.OpRegex {
		text, call = strings.NewReplacer(`\s*`, "", `\b`, "").Replace(text), word+`\(`
	}
	return strings.Contains(text, call)
}

var kindsByKeyword = map[string]lang.StatementKind{
	"select": lang.SQLSelect, "with": lang.SQLSelect, "explain": lang.SQLSelect, "insert": lang.SQLInsert,
	"update": lang.SQLUpdate, "delete": lang.SQLDelete, "truncate": lang.SQLDelete, "drop": lang.SQLDDL,
	"create": lang.SQLDDL, "alter": lang.SQLDDL, "begin": lang.SQLTransaction, "commit": lang.SQLTransaction,
}

// KindOf returns the kind of the statements that start with a word, or "".
func KindOf(word string) lang.StatementKind { return kindsByKeyword[word] }

// IsKeyword knows the keywords that people put in patterns.
func IsKeyword(word string) bool {
	const others = " from join into table where limit order group by having as on set values and or not union distinct " +
		"inner left right offset grant revoke show database schema all merge replace copy call do exec execute pragma " +
		"attach vacuum rename describe desc "
	return KindOf(word) != "" || strings.Contains(others, " "+word+" ")
}
