package detect

import (
	"slices"
	"strings"
)

// A presigned link grants one request for a limited time, and is meant to be handed on. Parts of it look like
// credentials: a key's id, a session token that is useless without its secret key, or a JWT for one file. They pass.

// linkRules find the part that makes a presigned link work, for [Mask].
var linkRules = []rule{{linkSignature, []string{"sig=", "nature="}, checkSignature}}

var (
	signatureParameters = listOf("sig signature x-amz-signature x-goog-signature x-oss-signature q-signature")
	signerParameters    = listOf("x-amz-credential awsaccesskeyid x-amz-security-token x-oss-security-token " +
		"x-cos-security-token x-obs-security-token security-token")
	signatureChars = chars(alnumChars + "%+/=_~-")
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

func isSignature(text string, start int) bool {
	if !signatureParameters.has(parameterBefore(text, start)) {
		return false
	}
	// A link in the audit log is masked, and must be judged as it was when it was recorded.
	return signatureChars.skipUpTo(text, start, minSignature) == start+minSignature ||
		strings.HasPrefix(text[start:], marker(linkSignature))
}

func checkSignature(s *scanner, at int) int {
	start := at + strings.IndexByte(s.text[at:], '=') + 1
	if !signatureChars.at(s.text, start) || !isSignature(s.text, start) {
		return at
	}
	end := signatureChars.skip(s.text, start)
	s.add(linkSignature, start, end)
	return end
}

// namesSigner reports whether the value at s.text[start] says who signed a presigned link.
func (s *scanner) namesSigner(start int) bool {
	if !signerParameters.has(parameterBefore(s.text, start)) {
		return false
	}
	if s.memo.signatures == nil {
		s.memo.signatures = findSignatures(s.text)
	}
	next, _ := slices.BinarySearch(s.memo.signatures, start-maxLink)
	return next < len(s.memo.signatures) && s.memo.signatures[next] <= start+maxLink
}

// findSignatures returns the offsets of the links' signatures. The result is never nil.
func findSignatures(text string) []int {
	offsets := []int{}
	for i := range len(text) {
		if text[i] == '=' && isSignature(text, i+1) {
			offsets = append(offsets, i+1)
		}
	}
	return offsets
}

// isDownloadToken reports whether the JWT in text[start:end] is a link's parameter that names a file and no user, as
// those of GitHub and Supabase do.
func isDownloadToken(text string, start, end int) bool {
	if end-start > maxLink || parameterBefore(text, start) == "" {
		return false
	}
	payload := strings.SplitN(text[start:end], ".", 3)[1]
	claims := parseContainer(string(decodeBase64(payload)))
	return claims.Get("sub") == nil && (claims.Get("url").Text() != "" || claims.Get("path").Text() != "")
}
