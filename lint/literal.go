package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// checkOperands finds operands that fit much less than they seem to, since other tools read them another way.
func (c *checker) checkOperands(s *subject, field []string, conditions *lang.Conditions) {
	for i, written := range conditions.Args {
		for _, operand := range written.Texts() {
			id := takenLiterally
			problem, fix := literal(written.Op, operand)
			if problem == "" && written.Op == lang.OpPathGlob {
				id = narrowPath
				problem, fix = narrow(written, operand, s.permits())
			}
			if problem != "" {
				c.onRule(s, at(field, "args", strconv.Itoa(i)), id, lang.Warning,
					fmt.Sprintf("in %s, `%s: %s` %s", s, written.Op, quotable(operand), problem), fix)
				break
			}
		}
	}
}

var (
	// A text of one word that is shaped like a glob: /a/*, *.pem, *@corp.example, prod-*. A lone * and s3:* are names in other systems.
	globShape = regexp.MustCompile(`^(\*[./@_-]\S+|\S+[./_-]\*+(\.\w+)?)$`)
	homeStart = regexp.MustCompile(`^(~[^/]*|\$HOME|\$\{HOME\}|(?i:%USERPROFILE%))(/|$)`)
	// $NAME as a shell writes it, and not inside a word, where it is more likely part of a password.
	bareVariable = regexp.MustCompile(`(^|[\s=:/])\$[A-Z][A-Z0-9_]{2,}($|[\s&:/@])`)
)

func literal(op lang.Op, operand string) (problem, fix string) {
	if op == lang.OpPathGlob {
		operand = homeStart.ReplaceAllString(operand, "")
	}
	exact := match.OperatorOf(op).Literal
	switch {
	case isArgPath(operand):
		return "is compared as text, not as the value of that argument", "a clause cannot compare two arguments: list the values that each may have"
	// `contains` and `regex` may well look for a shell's own ${IFS}.
	case (exact || op == lang.OpGlob || op == lang.OpPathGlob) && reference.MatchString(operand):
		return "has a ${NAME} that stays as it is written: only servers and providers read the environment",
			"write the value; to share one, use a YAML anchor or CUE"
	case exact && globShape.MatchString(operand):
		return "has a * that is plain text here", "for a pattern use `glob`, or `path_glob` for paths"
	}
	return "", ""
}

// isArgPath reports whether text is written like an `arg`, as $.to is.
func isArgPath(text string) bool {
	path, err := match.ParseArgPath(strings.Trim(text, "{} "))
	return err == nil && len(path.Steps()) > 0
}

func narrow(c lang.Clause, pattern string, permission bool) (problem, fix string) {
	lacks := func(other string) bool { return !slices.Contains(c.Texts(), other) }
	bareName := !strings.ContainsAny(pattern, `/\`) && !strings.HasPrefix(pattern, "**") && strings.Trim(pattern, "*.") != ""
	switch {
	case permission && !c.Not && homeStart.MatchString(pattern):
		return "permits nothing in a home folder: the gateway cannot know whose is meant", "write the folder in full, as /home/me/work/**"
	case len(pattern) > 1 && strings.HasSuffix(pattern, "/") && !strings.HasSuffix(pattern, "**/") && lacks(pattern+"**"):
		return "fits the folder, and nothing in it", "write " + quotable(pattern) + "**; for the folder alone, drop the last /"
	// A plain name such as CODEOWNERS is likely meant as a path in a repository.
	case permission == c.Not && bareName && strings.ContainsAny(pattern[:1], "*.") && lacks("**/"+pattern):
		return "fits only a relative path with no folder in it", "to find the name anywhere, write **/" + quotable(pattern)
	}
	return "", ""
}

// checkVariables finds a $NAME in a server's or a provider's fields. The finding never repeats the text.
func (c *checker) checkVariables(fields map[string]string, field ...string) {
	for _, key := range sorted(fields) {
		if !bareVariable.MatchString(fields[key]) || field[0] == "servers" && c.waived(takenLiterally, field[1]+".*") {
			continue
		}
		c.add(Finding{
			ID: takenLiterally, Severity: lang.Warning, Place: c.sources.Find(at(field, key)...),
			Message: fmt.Sprintf("%s has a $NAME, which is sent as it is written", strings.Join(at(field, key), ".")),
			Fix:     "to read it from the environment, write ${NAME}",
		})
	}
}
