package match

import (
	"net/mail"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// This file gives values the spelling in which trust compares them. Unlike other comparisons, two values share one only if
// every server takes them for the same.

// MaxTrustedBytes is the length of the longest value, address or URL that can be trusted.
const MaxTrustedBytes = 2048

const asciiSpace = " \t\r\n\v\f"

// lowerCase replaces only letters that are the capital of their own small letter. [Fold] also takes the Kelvin sign for k
// and the long s for s, with which anyone can register a name that equals another's.
func lowerCase(s string) string {
	return strings.Map(func(r rune) rune {
		if lower := unicode.ToLower(r); unicode.ToUpper(lower) == r {
			return lower
		}
		return r
	}, s)
}

func isTrustable(text string) bool {
	// The replacement character stands for any bytes that were not valid.
	return text != "" && len(text) <= MaxTrustedBytes && !strings.ContainsRune(text, utf8.RuneError)
}

// wholeValue returns what must be trusted for a call's string or number to be so.
func wholeValue(v *jsonval.Value) []lang.TrustValue {
	if d, ok := v.Decimal(); ok && v.Kind() == jsonval.Number && isTrustable(v.Literal()) {
		return []lang.TrustValue{{Form: lang.TrustNumber, Text: d.String()}}
	}
	return textValue(v.Text())
}

func textValue(text string) []lang.TrustValue {
	if text = strings.Trim(text, asciiSpace); !isTrustable(text) {
		return nil
	}
	return []lang.TrustValue{{Form: lang.TrustText, Text: lowerCase(text)}}
}

// addressValue takes an address without a display name.
func addressValue(address string) []lang.TrustValue {
	at := strings.LastIndexByte(address, '@')
	hosts := readHost(address[at+1:])
	if at <= 0 || hosts == nil || hosts[0].name == "" || !isTrustable(address) {
		return nil
	}
	// Mail servers disagree on how to map other letters to a domain, so it is compared as it is written.
	return []lang.TrustValue{{Form: lang.TrustAddress, Text: lowerCase(strings.TrimSuffix(address, "."))}}
}

// Vouched returns the values that a string or a number in a result's field vouches for.
func Vouched(v *jsonval.Value) []lang.TrustValue {
	if v.Kind() != jsonval.Number {
		return vouchedByText(v.Text(), true)
	}
	values := wholeValue(v)
	if values == nil {
		return nil
	}
	return append(values, textValue(values[0].Text)...)
}

// vouchedByText takes a name with a dot for a host only if anyHost is set, or it has a scheme or starts with www.
func vouchedByText(text string, anyHost bool) []lang.TrustValue {
	text = strings.Trim(text, asciiSpace)
	values := textValue(text)
	if values == nil {
		return nil
	}
	if d, ok := jsonval.ParseDecimal(text); ok && !strings.ContainsAny(text, "eE") { // 12e3 is more likely an ID
		return append(values, lang.TrustValue{Form: lang.TrustNumber, Text: d.String()})
	}
	if u, ok := parsePlainURL(text); ok && (anyHost || u.scheme != "" || hasPrefixFold(text, "www.")) {
		return append(values, u.vouched()...)
	}
	if strings.Contains(text, "@") {
		for _, address := range parseAddresses(text) {
			values = append(values, addressValue(address.Address)...)
		}
	}
	return values
}

// parseAddresses returns nil if the text is no list of addresses.
func parseAddresses(text string) []*mail.Address {
	// A line break could inject a mail header.
	if strings.ContainsAny(text, "\r\n\x00") {
		return nil
	}
	addresses, err := mail.ParseAddressList(text)
	if err != nil {
		// People also separate addresses with semicolons, and may end a domain with a dot.
		addresses, _ = mail.ParseAddressList(addressListFixes.Replace(text + ","))
	}
	return addresses
}

// VouchedByWord returns the values that a word of a prompt vouches for.
func VouchedByWord(word string) (values []lang.TrustValue) {
	if len(word) > MaxTrustedBytes {
		return nil
	}
	for _, bare := range withoutPunctuation(word) {
		if hasPrefixFold(bare, "mailto:") {
			bare = beforeAny(bare[len("mailto:"):], "?")
		}
		values = append(values, vouchedByText(bare, false)...)
	}
	return values
}

// withoutPunctuation returns a word less the punctuation around it. What starts a path, a handle or a number, as in
// /etc/hosts, .env, #general and -5, is part of the word: without it, that is another value.
func withoutPunctuation(word string) []string {
	if label, target, isLink := strings.Cut(word, "]("); isLink { // Markdown
		return append(withoutPunctuation(label), withoutPunctuation(target)...)
	}
	isAround := func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSymbol(r) }
	word = strings.TrimLeftFunc(word, func(r rune) bool { return isAround(r) && !strings.ContainsRune("/.~#@+-_", r) })
	if strings.HasPrefix(word, "...") || strings.HasPrefix(word, "_") && strings.HasSuffix(word, "_") {
		word = strings.Trim(word, "._")
	}
	bare := strings.TrimRightFunc(word, func(r rune) bool { return isAround(r) && !strings.ContainsRune("/_-=", r) })
	if strings.Count(bare, "(") > strings.Count(bare, ")") && strings.HasPrefix(word[len(bare):], ")") {
		bare += ")" // as in /wiki/Go_(game)
	}
	// What is left of /docs/.. or /docs/* names more than the word did, or something else.
	cutsName := strings.HasSuffix(bare, "/") && strings.HasPrefix(word[len(bare):], "..")
	if cutsName || !strings.ContainsFunc(bare, func(r rune) bool { return !isAround(r) }) {
		return nil
	}
	if strings.ContainsAny(bare[:1], "#@+") { // tools take a channel, a handle or a telephone number either way
		return []string{bare, bare[1:]}
	}
	return []string{bare}
}

// Mentioned returns what must be trusted for a text to be so in any form: whole, or as a number, an address or a URL.
func Mentioned(text string) []lang.TrustValue {
	values := textValue(text)
	if values == nil {
		return nil
	}
	if d, ok := jsonval.ParseDecimal(text); ok {
		return append(values, lang.TrustValue{Form: lang.TrustNumber, Text: d.String()})
	}
	if u, ok := parsePlainURL(text); ok {
		return append(values, u.coveredBy()...)
	}
	if strings.Contains(text, "@") {
		values = append(values, addressValue(text)...)
	}
	return values
}

// EndsWord reports whether a character of a prompt is between words. Chinese and Japanese have no space after punctuation.
func EndsWord(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\ufeff，。、；：！？（）「」—", r)
}
