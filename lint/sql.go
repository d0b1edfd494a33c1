package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
)

// sqlRisks lists what an allow-list should not cover by accident. Names are separated by spaces.
type sqlRisks struct {
	functions string // these reach past the listed tables: to files, other servers, settings, or SQL in a string
	tables    string // these have password hashes, other sessions' queries, or the pages of every table
}

var risksByDialect = map[lang.SQLDialect]sqlRisks{
	lang.Postgres: {
		"pg_read_file pg_read_binary_file pg_ls_dir pg_file_write lo_import lo_export lo_get lo_put lo_from_bytea lo_unlink " +
			"dblink dblink_exec dblink_connect dblink_send_query query_to_xml query_to_xml_and_xmlschema table_to_xml " +
			"schema_to_xml database_to_xml cursor_to_xml ts_stat ts_rewrite crosstab set_config pg_reload_conf " +
			"pg_terminate_backend pg_cancel_backend pg_notify setval http http_get http_post",
		"pg_catalog.pg_authid pg_catalog.pg_shadow pg_catalog.pg_user_mapping pg_catalog.pg_stats pg_catalog.pg_stat_activity",
	},
	lang.MySQL: {
		"load_file sys_exec sys_eval setval",
		"mysql.user mysql.global_priv mysql.servers performance_schema.events_statements_history",
	},
	lang.SQLite: {"load_extension readfile writefile edit eval fts3_tokenizer", "main.sqlite_dbpage"},
}

// checkSQL checks the clauses that test SQL, with the operator or as text.
func (c *checker) checkSQL(rule *checkedRule, field []string, conditions *lang.Conditions) {
	for i, cl := range conditions.Args {
		own := subfield(field, "args", strconv.Itoa(i))
		allowList := rule.isPermission() != cl.Not
		if c.readsSQLAsText(conditions, cl) {
			c.reportRule(rule, own, sqlAsTextID(rule), lang.Warning,
				fmt.Sprintf("in %s, `%s` reads SQL as text: a comment, a join or a subquery gets past it", rule,
					describeClause(cl)),
				"have it parsed instead, as\n"+c.sqlClauseFor(conditions, cl, allowList))
		}
		if cl.SQL == nil {
			continue
		}
		report := func(id, name, problem, fix string) {
			c.reportRule(rule, subfield(own, "sql", name), id, lang.Warning, fmt.Sprintf("in %s, %s", rule, problem), fix)
		}
		if told := c.dialectOf(conditions); told != "" && told != cl.SQL.Dialect {
			report(faultySQL, "dialect", fmt.Sprintf("the dialect is %s, but the server seems to be %s", cl.SQL.Dialect, told),
				fmt.Sprintf("write `dialect: %s`: another database's grammar finds other comments, strings and tables", told))
		}
		checkSQLPatterns(cl.SQL, allowList, report)
		if allowList && (!rule.guard || !rule.Verdict.Passes()) {
			checkSQLAllowList(cl.SQL, report)
		}
	}
}

// A sqlReporter reports a finding at a field of the operand.
type sqlReporter func(id, field, problem, fix string)

func checkSQLAllowList(source *lang.SQL, report sqlReporter) {
	if slices.Contains(source.Statements, lang.SQLOther) {
		report(broadSQL, "statements", "`other` lets a statement do anything, whatever the tables and functions",
			"remove it, and hold such statements for approval in a later rule")
	}
	risks := risksByDialect[source.Dialect]
	for _, pattern := range source.Functions {
		if names := namesListed(compileAlone(source, pattern).Functions, risks.functions); names != nil {
			report(broadSQL, "functions",
				fmt.Sprintf("`functions: %s` lets SQL reach past the listed tables, with %s", excerpt(pattern),
					joinNames(names[:min(len(names), 3)])),
				"list your own functions by name: the harmless built-in ones pass without being listed")
		}
	}
	for _, pattern := range source.Tables {
		names := namesListed(compileAlone(source, pattern).Tables, risks.tables)
		if names != nil && strings.ContainsAny(pattern, "*?") {
			report(broadSQL, "tables",
				fmt.Sprintf("`tables: %s` covers the database's own tables, such as %s", excerpt(pattern), names[0]),
				"name your schemas, as report.*, and each system table that you need")
		}
	}
}

// compileAlone compiles one of an allow-list's patterns, both as a table and as a function.
func compileAlone(source *lang.SQL, pattern string) *match.SQL {
	alone := *source
	alone.Tables, alone.Functions = []string{pattern}, []string{pattern}
	compiled, _ := match.NewSQL(&alone, true) // The engine has validated it.
	return compiled
}

// namesListed returns the names that one of the patterns matches. A function may be named with or without a schema.
func namesListed(patterns []match.SQLPattern, names string) (listed []string) {
	for full := range strings.FieldsSeq(names) {
		schema, name := lang.SplitTool(full)
		if slices.ContainsFunc(patterns, func(p match.SQLPattern) bool {
			return p.Name.Match(name) && (p.Schema.Match(schema) || schema == "" && p.Schema.Match("pg_catalog"))
		}) {
			listed = append(listed, full)
		}
	}
	return listed
}

var (
	regexSigns = lazyregexp.New(`^[\^$]|[|\\+]|\$$`)
	// ownNames matches tables and functions that only one database has.
	ownNames = lazyregexp.New(`^(?i:(pg_.*|public\..*|dblink.*|lo_(?:im|ex)port)|` +
		`(mysql\..*|performance_schema\..*|load_file)|(sqlite_.*|load_extension))$`)
	statementWords = []string{"select", "update", "delete", "drop", "create", "alter", "grant", "copy", "call", "set"}
)

// checkSQLPatterns finds patterns that match nothing that their author can have meant.
func checkSQLPatterns(source *lang.SQL, allowList bool, report sqlReporter) {
	for i, patterns := range [][]string{source.Tables, source.Functions} {
		field := []string{"tables", "functions"}[i]
		for _, pattern := range patterns {
			if problem, fix := sqlPatternProblem(source.Dialect, field, pattern); problem != "" {
				report(faultySQL, field, fmt.Sprintf("`%s: %s` %s", field, excerpt(pattern), problem), fix)
			}
		}
	}
	namesNothing := func(kind lang.StatementKind) bool { return kind == lang.SQLTransaction || kind == lang.SQLOther }
	if !allowList && len(source.Statements) > 0 && len(source.Tables)+len(source.Functions) > 0 &&
		!slices.ContainsFunc(source.Statements, func(kind lang.StatementKind) bool { return !namesNothing(kind) }) {
		report(faultySQL, "statements",
			"the tables and functions have no effect: `transaction` has none, and `other` always matches",
			"one statement must have something from each list; for either of two, write two rules")
	}
}

func sqlPatternProblem(dialect lang.SQLDialect, field, pattern string) (problem, fix string) {
	if strings.ContainsAny(pattern, "\"`[") {
		return "", ""
	}
	switch owner := groupOf(ownNames().FindStringSubmatch(pattern)); {
	case regexSigns().MatchString(pattern):
		return "is a glob, in which only * and ? are special",
			"list each name; put a name that has such a sign in double quotes"
	case slices.Contains(statementWords, strings.ToLower(pattern)):
		return "is a statement, which is never among the " + field,
			"list its kind under `statements`; if it is a name after all, put it in double quotes"
	case owner != "" && owner != dialect:
		return fmt.Sprintf("is a name in %s, and the dialect is %s", owner, dialect), "correct the dialect, or the name"
	case dialect == lang.SQLite && field == "functions" && strings.Contains(strings.TrimPrefix(pattern, "*."), "."):
		return "has a schema, which no function has in SQLite", "write the name alone"
	}
	return "", ""
}

var dialects = []lang.SQLDialect{lang.Postgres, lang.MySQL, lang.SQLite}

// groupOf takes the submatches of a pattern with a group for each of the dialects, and returns the one that matched.
func groupOf(submatches []string) lang.SQLDialect {
	for i, dialect := range dialects {
		if submatches != nil && submatches[i+1] != "" {
			return dialect
		}
	}
	return ""
}
