package match

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
)

// This file words the results of `sql`. It points at a name by its place in the text, and never quotes it.

func (c *condition) readsSQL() bool {
	_, isSQL := c.test.(*SQL)
	return isSQL
}

// miss also words why a text passes a test that is no allow-list.
func (s *SQL) miss(call *ParsedCall, at site) string {
	if at.value.Kind() != jsonval.String {
		return ""
	}
	text := at.value.Text()
	scanned := call.scanSQL(s.Dialect, text)
	if scanned.doubt != nil {
		return scanned.doubt.Reason
	}
	statements := scanned.statements
	decides, word := s.finds, s.finding
	if s.AllowList {
		decides, word = s.refuses, s.refusal
	}
	switch i := slices.IndexFunc(statements, decides); {
	case i < 0:
		return ""
	case len(statements) == 1:
		return "it " + word(statements[0], text)
	default:
		return fmt.Sprintf("its statement %d %s", i+1, word(statements[i], text))
	}
}

// kindPhrases say what a statement of each kind does, since the kind of a locking read, for one, is not plain.
var kindPhrases = map[lang.StatementKind]string{
	lang.SQLSelect:      "reads rows",
	lang.SQLInsert:      "inserts rows",
	lang.SQLUpdate:      "updates or locks rows",
	lang.SQLDelete:      "deletes rows",
	lang.SQLDDL:         "creates, alters or drops something",
	lang.SQLTransaction: "controls a transaction",
	lang.SQLOther:       "may do anything (like SET, SHOW, CALL, or a function that runs SQL)",
}

func (s *SQL) refusal(statement sqlscan.Statement, text string) string {
	if i := slices.IndexFunc(statement.Kinds, s.refusesKind); i >= 0 {
		kind := statement.Kinds[i]
		return fmt.Sprintf("%s, and the rule does not list the kind %s", kindPhrases[kind], kind)
	}
	if i := slices.IndexFunc(statement.Tables, s.refusesTable); i >= 0 {
		if statement.Tables[i].Name == sqlscan.Any {
			return "may reach tables that it does not name, as CASCADE does, and the rule does not list them all"
		}
		return "uses a table that the rule does not list" + placeOfName(statement.Tables[i], text)
	}
	function := statement.Functions[slices.IndexFunc(statement.Functions, s.refusesFunction)]
	phrase := "may call a function that is neither listed nor known to be harmless" + placeOfName(function, text)
	if s.Dialect == lang.Postgres && isWrittenAsField(function, text) {
		phrase += ", since x.f can mean f(x); if it is a column, write it without x, or list the columns as in AS x (f)"
	}
	return phrase
}

func (s *SQL) finding(statement sqlscan.Statement, _ string) string {
	if slices.Contains(statement.Kinds, lang.SQLOther) {
		return kindPhrases[lang.SQLOther]
	}
	var phrases []string
	if i := slices.IndexFunc(statement.Kinds, s.listsKind); i >= 0 {
		phrases = append(phrases, kindPhrases[statement.Kinds[i]])
	}
	if len(s.Tables) > 0 {
		phrases = append(phrases, "may use a table that the rule names")
	}
	if len(s.Functions) > 0 {
		phrases = append(phrases, "may call a function that the rule names")
	}
	return strings.Join(phrases, " and ")
}

// isWrittenAsField reports whether a function with no schema comes after a dot, and is nowhere called with brackets.
func isWrittenAsField(function sqlscan.Name, text string) bool {
	text, name := Fold(text), Fold(function.Name)
	return function.Schema == "" && strings.Contains(text, "."+name) && !strings.Contains(text, name+"(")
}

// placeOfName says where a name is first written. It returns "" if quotes, escapes or spaces make that hard to find.
func placeOfName(name sqlscan.Name, text string) string {
	text = Fold(text) // which keeps the number of characters
	written := Fold(strings.TrimPrefix(name.Schema+"."+name.Name, "."))
	isInName := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for end := 0; written != ""; {
		i := strings.Index(text[end:], written)
		if i < 0 {
			break
		}
		start := end + i
		end = start + len(written)
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[end:])
		if !isInName(before) && !isInName(after) {
			return fmt.Sprintf(" (first named at character %d)", utf8.RuneCountInString(text[:start])+1)
		}
	}
	return ""
}

// sqlOperandText returns the operand on one line, as in `postgres statements "select" tables "orders"`.
func sqlOperandText(operand *lang.SQL) string {
	kinds := make([]string, len(operand.Statements))
	for i, kind := range operand.Statements {
		kinds[i] = string(kind)
	}
	return string(operand.Dialect) + optionText("statements", kinds) + optionText("tables", operand.Tables) +
		optionText("functions", operand.Functions)
}
