package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Word is an argument with its quotes removed.
type Word struct {
	// Text is the word's text. A variable, a substitution or a wildcard in it stays as it was written.
	Text string
	// Dynamic is set if the word is only known at run time.
	Dynamic bool
	// The splits flag is set if the shell may expand the word into several words, as with an unquoted $x.
	splits bool
}

// FromInput reports whether the word is a placeholder for the arguments that xargs reads from its input and appends.
func (w Word) FromInput() bool { return w.Dynamic && w.Text == "" }

func readWord(w *syntax.Word, source string) Word {
	b := wordBuilder{source: source}
	for _, part := range w.Parts {
		b.part(part, false)
	}
	if hasExpansion(string(b.special)) {
		b.Dynamic, b.splits = true, true
	}
	b.Text = b.text.String()
	return b.Word
}

// readHereDoc reads a here-document, in which quotes and wildcards are plain text.
func readHereDoc(w *syntax.Word, quoted bool, source string) Word {
	b := wordBuilder{source: source}
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); !ok {
			b.part(part, true)
		} else if quoted {
			b.text.WriteString(lit.Value)
		} else {
			b.unescape(lit.Value, "$`\\")
		}
	}
	b.Text = b.text.String()
	return b.Word
}

type wordBuilder struct {
	Word
	source string
	text   strings.Builder
	// The special slice collects the word's unquoted wildcard and brace characters, for hasExpansion.
	special []byte
}

func (b *wordBuilder) part(part syntax.WordPart, quoted bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		if quoted {
			b.unescape(part.Value, "$`\\\"")
		} else {
			b.unquoted(part.Value)
		}
	case *syntax.SglQuoted:
		b.singleQuoted(part)
	case *syntax.DblQuoted:
		for _, inner := range part.Parts {
			b.part(inner, true)
		}
	default:
		from, to := int(part.Pos().Offset()), min(int(part.End().Offset()), len(b.source))
		written := b.source[min(from, to):to]
		b.text.WriteString(written)
		b.Dynamic, b.splits = true, b.splits || !quoted || strings.Contains(written, "@")
	}
}

func (b *wordBuilder) unquoted(s string) {
	// zsh expands =name to the path of that program.
	b.Dynamic = b.Dynamic || b.text.Len() == 0 && len(s) > 1 && s[0] == '=' && s[1] != '=' && s[1] != '~'
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		} else if strings.IndexByte("*?[]{},", s[i]) >= 0 {
			b.special = append(b.special, s[i])
		} else if strings.HasPrefix(s[i:], "..") {
			b.special = append(b.special, ',')
		}
		b.text.WriteByte(s[i])
	}
}

func (b *wordBuilder) unescape(s, escapable string) {
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && strings.IndexByte(escapable, s[i+1]) >= 0 {
			i++
		}
		b.text.WriteByte(s[i])
	}
}

func (b *wordBuilder) singleQuoted(part *syntax.SglQuoted) {
	text := part.Value
	if part.Dollar {
		var err error
		text, err = expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
		// The library does not know bash's \cX and \x{…}.
		b.Dynamic = b.Dynamic || err != nil || strings.Contains(part.Value, `\c`) || strings.Contains(part.Value, `\x{`)
	}
	b.text.WriteString(text)
}

// hasExpansion reports whether a word's special characters make a wildcard or a list in braces.
func hasExpansion(special string) bool {
	_, afterBracket, _ := strings.Cut(special, "[")
	_, afterBrace, _ := strings.Cut(special, "{")
	_, afterComma, _ := strings.Cut(afterBrace, ",")
	return strings.ContainsAny(special, "*?") || strings.Contains(afterBracket, "]") || strings.Contains(afterComma, "}")
}

// ParseWords parses text as the words of one command. It reports false if the text has anything else, such as a pipe,
// or a word that is known only at run time, such as $x.
func ParseWords(text string) (Command, bool) {
	if len(text) > MaxBytes {
		return Command{}, false
	}
	c, ok := Command{Line: 1}, !strings.Contains(strings.TrimSpace(text), "\n")
	for w, err := range syntax.NewParser().WordsSeq(newDepthLimitReader(text)) {
		if err != nil {
			return Command{}, false
		}
		word := readWord(w, text)
		c.Words, ok = append(c.Words, word), ok && !word.Dynamic
	}
	return c, ok && len(c.Words) > 0
}

// Join returns the line that runs exactly these words.
func Join(words []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:,+@%=~"
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = w
		if w == "" || w[0] == '=' || strings.TrimLeft(w, plain) != "" ||
			i == 0 && (strings.Contains(w, "=") || isReserved(w)) {
			quoted[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// isReserved reports whether the parser treats a word specially at the start of a command.
func isReserved(word string) bool {
	switch word {
	case "let", "declare", "local", "export", "readonly", "typeset", "nameref", "elif":
		return true
	}
	return syntax.IsKeyword(word)
}
