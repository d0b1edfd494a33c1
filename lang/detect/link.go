package detect

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A presigned link grants one request for a limited time, and is meant to be handed on. Parts of it look like
// credentials: a key's id, a session token that is useless without its secret key, or a JWT for one file. They pass.

// linkRules find the part that makes a presigned link work, for [Mask].
var linkRules = []rule{{linkSignature, []string{"sig=", "nature="}, checkSignature}}

var (
	signatureParameters = listOf("sig signature x-amz-signature x-goog-signature x-oss-signature q-signature")
	signatureChars      = chars(alnumChars + "%+/=_~-")
)

const (
	minSignature = 16
	maxLink      = 8 << 10
)

// parameterBefore returns the name of the query parameter whose value starts at text[start], or "".
func parameterBefore(text string, start int) string {
	if byteAt(text, start-1) != '=' {
		return ""
	}
	from := urlSafe.skipBack(text, start-1, 32)
	switch before, name := text[:from], text[from:start-1]; {
	case strings.HasSuffix(before, "?"), strings.HasSuffix(before, "&"), strings.HasSuffix(before, "&amp;"):
		return name
	case parseCodeUnit(text, from-1) == '&':
		return name[len("u0026"):]
	}
	return ""
}

func checkSignature(s *scanner, at int) int {
	start := at + strings.IndexByte(s.text[at:], '=') + 1
	if !signatureParameters.has(parameterBefore(s.text, start)) ||
		signatureChars.skipUpTo(s.text, start, minSignature) < start+minSignature {
		return at
	}
	end := signatureChars.skip(s.text, start)
	s.add(linkSignature, start, end)
	return end
}

// A signingScheme is a form of presigned link that names its signer.
type signingScheme struct {
	signers   *wordList // the parameters with a key's id or a session token
	signature string    // the parameter with the signature
	hasShape  func(signature string) bool
}

var signingSchemes = []signingScheme{
	{listOf("x-amz-credential x-amz-security-token"), "x-amz-signature", isHexOf(64)},
	{listOf("awsaccesskeyid x-amz-security-token x-obs-security-token security-token"), "signature", isBase64SHA1},
	{listOf("x-oss-security-token"), "x-oss-signature", isHexOf(64)},
	{listOf("x-cos-security-token"), "q-signature", isHexOf(40)},
}

func isHexOf(length int) func(string) bool {
	return func(text string) bool { return hexDigits.skipUpTo(text, 0, length) == length }
}

var escapedBase64 = chars(alnumChars + `+/=%\`)

func isBase64SHA1(text string) bool {
	const length = 28
	text = unescape(text[:escapedBase64.skipUpTo(text, 0, length*len(`\u002B`))])
	return strings.IndexByte(text, '=') == length-1 && base64Std.all(text[:length])
}

// namesSigner reports whether the value at s.text[start] says who signed a presigned link.
func (s *scanner) namesSigner(start int) bool {
	name := parameterBefore(s.text, start)
	if !slices.ContainsFunc(signingSchemes, func(scheme signingScheme) bool { return scheme.signers.has(name) }) {
		return false
	}
	if s.memo.signers == nil {
		s.memo.signers = findSigners(s.text)
	}
	_, found := slices.BinarySearch(s.memo.signers, start)
	return found
}

// A parameter is a name in a query, and the offset of its value.
type parameter struct {
	name  string
	value int
}

var linkEnds = chars(" \t\"'`<>")

// findSigners returns the offsets of the values that name the signers of presigned links. The result is never nil.
func findSigners(text string) []int {
	offsets := []int{}
	var query []parameter
	for i := range len(text) {
		var name string
		if text[i] == '=' {
			name = parameterBefore(text, i+1)
		}
		// A response-content-disposition has spaces and quotes once its escapes are decoded.
		inHeader := len(query) > 0 && strings.HasPrefix(query[len(query)-1].name, "response-")
		startsQuery := name != "" && text[i-len(name)-1] == '?'
		if startsQuery || !lineChars[text[i]] || isEscapedSpace(text, i) || linkEnds[text[i]] && !inHeader {
			offsets, query = appendSigners(offsets, text, query), query[:0]
		}
		if name != "" {
			query = append(query, parameter{name, i + 1})
		}
	}
	return appendSigners(offsets, text, query)
}

// appendSigners appends the signers of one query, if it has their scheme's signature and nothing like a secret key.
func appendSigners(offsets []int, text string, query []parameter) []int {
	var signed []*wordList
	for _, p := range query {
		value := text[p.value:]
		if isAWSSecret(value[:signatureChars.skipUpTo(value, 0, awsSecretLen+1)]) {
			return offsets
		}
		for _, scheme := range signingSchemes {
			if strings.EqualFold(p.name, scheme.signature) && !slices.Contains(signed, scheme.signers) &&
				(scheme.hasShape(value) || isMasked(value)) {
				signed = append(signed, scheme.signers)
			}
		}
	}
	for _, p := range query {
		if slices.ContainsFunc(signed, func(signers *wordList) bool { return signers.has(p.name) }) {
			offsets = append(offsets, p.value)
		}
	}
	return offsets
}

// isMasked reports whether a signature was removed for the audit log, where a link must be judged as it was before.
func isMasked(signature string) bool { return strings.HasPrefix(signature, marker(linkSignature)) }

var (
	gitHubClaims   = listOf("iss aud key exp nbf path")
	supabaseClaims = listOf("url iat exp transformations scope")
)

// isDownloadToken reports whether the JWT in text[start:end] is a link's parameter with no other claims than the
// download tokens of GitHub or Supabase have.
func isDownloadToken(text string, start, end int) bool {
	if end-start > maxLink || parameterBefore(text, start) == "" {
		return false
	}
	payload := strings.SplitN(text[start:end], ".", 3)[1]
	claims := parseContainer(string(decodeBase64(payload)))
	var known *wordList
	switch scope := claims.Get("scope"); {
	case claims.Get("iss").Text() == "github.com" && claims.Get("path").Text() != "":
		known = gitHubClaims
	case claims.Get("url").Text() != "" && (scope == nil || scope.Text() == "download"):
		known = supabaseClaims
	default:
		return false
	}
	return !slices.ContainsFunc(claims.MemberList(), func(m jsonval.Member) bool { return !known.has(m.Key) })
}
