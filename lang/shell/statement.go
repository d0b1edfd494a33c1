package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxDepth limits the depth of the syntax tree. Each && or | in a list adds a level.
const maxDepth = 4_000

func (r *reader) statement(stmt *syntax.Stmt, s scope) {
	s.depth++
	if s.depth > maxDepth || r.OverLimit() {
		r.exceed(maxDepth, "levels of nesting")
		return
	}
	first := len(r.Commands)
	var input *Word
	for _, redirect := range stmt.Redirs {
		r.walk(redirect, s)
		input = r.redirect(redirect, input, s)
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		r.walk(cmd, s)
		words := make([]Word, len(cmd.Args))
		for i, arg := range cmd.Args {
			words[i] = readWord(arg, s.source)
		}
		r.addCommand(invocation{words: words, input: input, substituted: Span{first, len(r.Commands)}, line: s.lineOf(cmd)}, s)
	case *syntax.BinaryCmd:
		r.statement(cmd.X, s)
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			if s.piped.From == s.piped.To {
				s.piped.From = first
			}
			s.piped.To = len(r.Commands)
		}
		r.statement(cmd.Y, s)
	case *syntax.FuncDecl:
		r.Unsafe = true
		if cmd.Name != nil {
			s.function = cmd.Name.Value
		}
		r.statement(cmd.Body, s)
	case *syntax.DeclClause:
		r.walk(cmd, s)
		r.addCommand(invocation{words: declarationWords(cmd, s.source), line: s.lineOf(cmd)}, s)
	default:
		r.walk(cmd, s)
	}
}

func declarationWords(cmd *syntax.DeclClause, source string) []Word {
	words := []Word{{Text: cmd.Variant.Value}}
	for _, arg := range cmd.Args {
		var word Word
		if arg.Value != nil {
			word = readWord(arg.Value, source)
		}
		if arg.Name != nil && arg.Naked {
			word.Text = arg.Name.Value
		} else if arg.Name != nil {
			word.Text = arg.Name.Value + "=" + word.Text
		}
		words = append(words, word)
	}
	return words
}

// walk reads the statements inside a node, and records the node's other side effects.
func (r *reader) walk(node syntax.Node, s scope) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case nil:
			s.depth--
			return true
		case *syntax.Stmt:
			r.statement(n, s)
			return false
		case *syntax.Assign, *syntax.WordIter, *syntax.CoprocClause:
			r.Unsafe = true
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause:
			r.Unsafe = true // bash arithmetic can assign variables, and runs commands in a subscript
		case *syntax.ParamExp:
			r.parameter(n)
		case *syntax.ExtGlob: // the parser does not look inside an extended glob, such as @(a|b)
			r.Unreadable = r.Unreadable || strings.ContainsAny(n.Pattern.Value, "$`<>")
		case *syntax.Word:
			r.Unreadable = r.Unreadable || hasCommandInSubscript(n)
		}
		if s.depth >= maxDepth {
			r.exceed(maxDepth, "levels of nesting")
			return false
		}
		s.depth++
		return true
	})
}

func (r *reader) parameter(p *syntax.ParamExp) {
	plainIndex := p.Index == nil
	if w, ok := p.Index.(*syntax.Word); ok {
		plainIndex = strings.Trim(w.Lit(), "@*0123456789") == "" && w.Lit() != ""
	}
	r.Unsafe = r.Unsafe || p.Excl || !plainIndex || p.Slice != nil
	if p.Exp == nil {
		return
	}
	switch p.Exp.Op {
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		r.Unsafe = true
	case syntax.OtherParamOps: // ${x@P} runs the substitutions in x
		r.Unreadable = r.Unreadable || p.Exp.Word == nil || p.Exp.Word.Lit() == "P"
	}
	// Shells and the parser disagree on whether quotes and <( count within ${x:-…}.
	if w := p.Exp.Word; w != nil {
		text := literalText(w)
		r.Unreadable = r.Unreadable || strings.Contains(text, "$(") || strings.Contains(text, "<(") ||
			strings.Contains(text, ">(") || strings.Contains(text, "`")
	}
}

// hasCommandInSubscript reports whether a word is like 'a[$(cmd)]'. Bash runs cmd when it reads the word as a variable,
// as in test -v and in arithmetic.
func hasCommandInSubscript(w *syntax.Word) bool {
	name, subscript, found := strings.Cut(literalText(w), "[")
	return found && name != "" && !strings.ContainsAny(name, "\n") && isNameByte(name[len(name)-1]) &&
		(strings.Contains(upToLastBracket(subscript), "$(") || strings.Contains(upToLastBracket(subscript), "`"))
}

func upToLastBracket(s string) string { return s[:strings.LastIndexByte(s, ']')+1] }

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// literalText is a word's text without its expansions.
func literalText(w *syntax.Word) string {
	var b wordBuilder
	var add func(parts []syntax.WordPart, quoted bool)
	add = func(parts []syntax.WordPart, quoted bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit, *syntax.SglQuoted:
				b.part(part, quoted)
			case *syntax.DblQuoted:
				add(part.Parts, true)
			}
		}
	}
	add(w.Parts, false)
	return b.text.String()
}

// redirect records a write to a file. It returns the command's standard input after the redirect, if that text is
// known.
func (r *reader) redirect(redirect *syntax.Redirect, input *Word, s scope) *Word {
	target := readWord(redirect.Word, s.source)
	stdin := redirect.N == nil || redirect.N.Value == "0"
	if redirect.N != nil && strings.HasPrefix(redirect.N.Value, "{") {
		r.Unsafe = true // {name}>file assigns a file descriptor to the variable
	}
	var text *Word
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		text = new(Word)
		if redirect.Hdoc != nil {
			*text = readHereDoc(redirect.Hdoc, redirect.Word.Lit() != target.Text, s.source)
		}
	case syntax.WordHdoc:
		text = &target
	case syntax.RdrIn, syntax.DplIn:
		// bash opens a connection for /dev/tcp/host/port, and a variable may contain such a path.
		r.Unsafe = r.Unsafe || target.Dynamic || strings.HasPrefix(target.Text, "/dev/tcp/") ||
			strings.HasPrefix(target.Text, "/dev/udp/")
	default:
		descriptor := redirect.Op == syntax.DplOut && strings.Trim(target.Text, "0123456789-") == ""
		if target.Dynamic || !descriptor && target.Text != "/dev/null" {
			r.Unsafe = true
			r.Writes = append(r.Writes, Redirect{target, s.lineOf(redirect)})
		}
		if redirect.N == nil && redirect.Op != syntax.RdrInOut {
			return input
		}
	}
	if !stdin {
		return input
	}
	return text
}
