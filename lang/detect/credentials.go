package detect

import "strings"

// credentialRules find credentials by their format or their context. Each trigger (see [rule]) is a fragment that is
// rare in other text, such as "te key-" from "PRIVATE KEY-----".
var credentialRules = []rule{
	{PrivateKey, []string{"te key-", "te key b", "te key -"}, checkPEM},
	{PrivateKey, []string{"te-lines:"}, checkPuTTY},
	{jwt | linkSignature, []string{"eyj", "eyai", "ewog"}, checkJWT},
	{bearerToken, []string{"bearer[ \t]"}, checkBearer},
	{urlPassword, []string{"://"}, checkURL},
}

var (
	pemLabel = chars(upperChars + digitChars + " ")
	dashes   = chars("- ")
	// lineDecoration contains the characters between a key's lines when they are quoted, joined, numbered or in a diff.
	lineDecoration = chars(" \t\r\n\"'`,+\\|>#*" + digitChars)
)

const (
	minPEMLine = 60  // a run of base64 this long always counts as a line of the key
	maxPEMGap  = 320 // the most bytes of headers or decoration before a line
)

// checkPEM requires key material after the header, because parsers and documentation mention the header alone.
func checkPEM(s *scanner, at int) int {
	text := s.text
	label := pemLabel.skipBack(text, at, 40)
	if !strings.HasPrefix(strings.TrimLeft(text[label:at], " "), "BEGIN ") || !strings.HasSuffix(text[:at], "PRIVA") {
		return at
	}
	body := dashes.skipUpTo(text, pemLabel.skipUpTo(text, at, 16), 6)
	end := keyMaterialEnd(text, body)
	if end == body {
		return at
	}
	s.add(PrivateKey, dashes.skipBack(text, label, 5), end)
	return end
}

func checkPuTTY(s *scanner, at int) int {
	body := at + len("te-Lines:")
	if !strings.HasSuffix(s.text[:body], "Private-Lines:") {
		return at
	}
	count := digits.skipUpTo(s.text, body+1, 3)
	if line := lineDecoration.skipUpTo(s.text, count, 4); base64Std.skipUpTo(s.text, line, 16) < line+16 {
		return at
	}
	end := keyMaterialEnd(s.text, count)
	if end > count {
		s.add(PrivateKey, count, end)
	}
	return end
}

// keyMaterialEnd returns the offset at which a private key's base64 lines end, including any END line. The search
// begins at the offset start, which is returned unchanged if no such lines follow.
func keyMaterialEnd(text string, start int) int {
	end, adjacent, short := start, true, false
	for i := start; i < len(text) && i-end < maxPEMGap; {
		switch c := text[i]; {
		case isEscapedSpace(text, i):
			i += 2
		case c == '-' && (strings.HasPrefix(text[i:], "-END ") || strings.HasPrefix(text[i:], "- END ")):
			if end == start && (!short || !adjacent) {
				return start
			}
			return dashes.skipUpTo(text, pemLabel.skipUpTo(text, i+1, 40), 5)
		case c == '-' && (strings.HasPrefix(text[i:], "-BEGIN ") || strings.HasPrefix(text[i:], "- BEGIN ")):
			return end
		case base64Std[c]:
			run := text[i:base64Std.skip(text, i)]
			i += len(run)
			switch {
			case lineDecoration.all(run):
			case isFiller(run):
				adjacent = false
			case len(run) >= minPEMLine, adjacent && len(run) >= 16 && uppers.any(run):
				end, adjacent = i, true
			case adjacent && end > start && !short:
				end, short = i, true // a short line: the key's last, or a truncated line
			default:
				adjacent, short = adjacent && !short && uppers.any(run) && lowers.any(run), true
			}
		default:
			adjacent = adjacent && (lineDecoration[c] || c == '-') && (end == start || !quotes[c])
			i++
		}
	}
	return end
}

func checkJWT(s *scanner, at int) int {
	text := s.text
	// A JWT starts with a JSON object. These prefixes are the base64 of {" and of { followed by white space.
	head := text[at:]
	if !strings.HasPrefix(head, "eyJ") && !strings.HasPrefix(head, "eyAi") && !strings.HasPrefix(head, "ewog") {
		return at
	}
	header := urlSafe.skip(text, at)
	if header-at < 12 || byteAt(text, header) != '.' || !startsWord(text, at) && !strings.HasPrefix(text[header:], ".eyJ") {
		return header
	}
	// A signed token has three parts, and an encrypted token has five. Some parts may be empty.
	end, parts := header, 1
	for ; parts < 5 && byteAt(text, end) == '.'; parts++ {
		end = urlSafe.skip(text, end+1)
	}
	last := trimFullStops(text, end)
	if parts < 3 || last-header < 12 || strings.HasSuffix(text[:end], "...") {
		return header
	}
	if isDownloadToken(text, at, end) {
		s.add(linkSignature, at, last)
	} else {
		s.add(jwt, at, last)
	}
	return end
}

var bearerChars = chars(alnumChars + "-._~+/=|:")

func checkBearer(s *scanner, at int) int {
	start := blanks.skip(s.text, at+len("bearer"))
	end := bearerChars.skip(s.text, start)
	value := s.text[start:end]
	if len(value) >= 16 && startsWord(s.text, at) && !isPlaceholder(value) && looksGenerated(strings.TrimRight(value, ".")) {
		s.add(bearerToken, start, trimFullStops(s.text, end))
	}
	return start
}

var authorityChars = allBut(" \t\r\n/\\\"`<>")

func checkURL(s *scanner, at int) int {
	start := at + len("://")
	end := authorityChars.skip(s.text, start)
	host := strings.LastIndexByte(s.text[start:end], '@')
	if host < 0 {
		return at
	}
	user, password, _ := strings.Cut(s.text[start:start+host], ":")
	port := digits.skip(password, 0)
	switch {
	case strings.ContainsAny(user, "?#[,'"), port > 0 && strings.IndexByte("?#,'", byteAt(password, port)) >= 0:
		// This @ ends no password: it comes after the host, in a query or in the next field of a CSV row.
	case isRealPassword(user, password):
		s.add(urlPassword, start+len(user)+1, start+host)
	}
	return at
}
