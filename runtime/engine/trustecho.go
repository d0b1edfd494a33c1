package engine

import (
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/engine/internal/echo"
)

// This file tells which values are echoes of earlier calls. A value is one if its tokens were sent, unless it was known
// before that: a result had vouched for it, or it was sent on the word of a prompt. Honest work sends the tokens of such a
// value all the time. A known value becomes an echo only when it is sent as it is written, while it is not trusted.

// candidate is a value that a result would make trusted, unless it is an echo.
type candidate struct {
	view   *trustView
	field  string // as it is written
	value  lang.TrustValue
	within time.Duration
	signs  [][]echo.Token
	isEcho bool
}

// markEchoes sets isEcho for the values that the subject may have sent while they were untrusted.
func (k trustKeys) markEchoes(candidates []candidate, store TrustStore, now time.Time) error {
	if len(candidates) == 0 {
		return nil
	}
	keys, tokenKeys := []Key{k.sentUntrustedOverflow()}, map[echo.Token]Key{}
	var overflows [echo.NumClasses]Key
	for class := range echo.NumClasses {
		overflows[class] = k.sentOverflow(class)
	}
	for _, c := range candidates {
		keys = append(keys, k.known(c.view, c.value), k.sentUntrusted(c.view, c.value))
		for _, token := range slices.Concat(c.signs...) {
			if _, has := tokenKeys[token]; !has {
				tokenKeys[token] = k.sent(token)
				keys = append(keys, tokenKeys[token])
			}
		}
	}
	found, err := lookUp(store, append(keys, overflows[:]...), now)
	if len(found) == 0 {
		return err
	}
	wasSent := func(t echo.Token) bool { return found[tokenKeys[t]] || found[overflows[t.Class]] }
	inDoubt := found[k.sentUntrustedOverflow()]
	for i, c := range candidates {
		candidates[i].isEcho = hasSign(c.signs, wasSent) &&
			(inDoubt || !found[k.known(c.view, c.value)] || found[k.sentUntrusted(c.view, c.value)])
	}
	return nil
}

func hasSign(signs [][]echo.Token, wasSent func(echo.Token) bool) bool {
	return slices.ContainsFunc(signs, func(tokens []echo.Token) bool {
		return !slices.ContainsFunc(tokens, func(t echo.Token) bool { return !wasSent(t) })
	})
}

// signsOfField returns the signs of each of the values that one field vouches for. The text of an address or a URL is an
// echo if that is, and not because its words were sent, as "com" always has been.
func signsOfField(values []lang.TrustValue) [][][]echo.Token {
	signs := mapSlice(values, echo.Signs)
	if last := len(values) - 1; last > 0 && values[last].Form >= lang.TrustAddress {
		signs[0] = append(slices.Concat(signs[1:]...), echo.WholeSign(values[0]))
	}
	return signs
}

// signsOfMention returns the signs that the value would have in a result.
func signsOfMention(v lang.TrustValue) [][]echo.Token {
	if values := match.Vouched(jsonval.NewString(v.Text)); v.Form == lang.TrustText && values != nil {
		return signsOfField(values)[0]
	}
	return echo.Signs(v)
}
