// Package echo finds out whether a value in a tool's result may be one that the agent has sent itself.
//
// [Scan] takes a call's arguments apart into tokens, which a store remembers. [Signs] says which tokens a value would have
// left there. Tokens ignore case, accents and punctuation, since servers change those, so an error is always a false echo.
package echo

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Class is a kind of token. Each has its own bounds, so that a flood of words does not end trust in addresses.
type Class uint8

// The classes. Stored keys are derived from them.
const (
	Word    Class = iota
	Number        // any word with a digit
	Address       // a mail address
	Site          // a host, with the start of a path
	NumClasses
)

// Token is a piece of what was sent.
type Token struct {
	Class Class
	Text  string
}

// Signs returns sets of tokens. The value is an echo if all the tokens of one set were sent.
func Signs(v lang.TrustValue) [][]Token {
	text := fold(v.Text)
	switch v.Form {
	case lang.TrustAddress:
		return addressSigns(text)
	case lang.TrustURL:
		return siteSigns(v.Text)
	}
	signs := [][]Token{WholeSign(v)}
	if parts := words(text); len(parts) > 1 {
		const most = 16 // Fewer words make more texts echoes.
		signs = append(signs, wordTokens(parts[:min(len(parts), most)]))
	}
	for _, number := range numberForms(text) {
		signs = append(signs, []Token{wordToken(squeeze(number))})
	}
	return signs
}

// WholeSign is the one of a text's [Signs] that stands for all of it.
func WholeSign(v lang.TrustValue) []Token { return []Token{wordToken(squeeze(fold(v.Text)))} }

func wordToken(word string) Token {
	if !strings.ContainsFunc(word, unicode.IsDigit) {
		return Token{Word, word}
	}
	return Token{Number, strings.TrimLeft(word, "0")}
}

func wordTokens(words []string) []Token {
	tokens := make([]Token, len(words))
	for i, word := range words {
		tokens[i] = wordToken(word)
	}
	return tokens
}

// fold returns the spelling that a text shares with all that a server may normalise it to.
func fold(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	folded := strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.Mn, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point):
			return -1
		case r == '。':
			return '.'
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKD.String(text))
	return strings.ReplaceAll(folded, "ß", "ss")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

func words(text string) []string { return slices.Collect(runs(text, "")) }

// squeeze leaves only letters and digits.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if isWordRune(r) {
			return r
		}
		return -1
	}, text)
}

// numberForms returns what a server that parses the text as a number may write for it.
func numberForms(text string) (forms []string) {
	const longest = 400
	unsigned := strings.TrimLeft(text, "+-.")
	if unsigned == "" || len(text) > longest || unsigned[0] < '0' || unsigned[0] > '9' {
		return nil
	}
	if d, ok := jsonval.ParseDecimal(unsigned); ok {
		forms = append(forms, d.String())
	}
	if n, err := strconv.ParseUint(unsigned, 0, 64); err == nil {
		forms = append(forms, strconv.FormatUint(n, 10))
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		forms = append(forms, strconv.FormatFloat(f, 'f', -1, 64), strconv.FormatFloat(f, 'f', 0, 64))
	}
	return forms
}
