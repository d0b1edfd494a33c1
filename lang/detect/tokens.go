package detect

import "strings"

// A token is a credential that its issuer marks with a prefix.
type token struct {
	detector  Set
	prefixes  string // separated by spaces
	body      *charset
	minLength int // of the body
	boundary  boundary
}

// boundary says which word boundaries a token needs. A prefix that can occur in ordinary words or base64 needs stricter
// boundaries.
type boundary uint8

const (
	anywhere    boundary = iota
	atWordStart          // starts a word
	randomBody           // starts a word, and its body does not look like a name
	wholeWord            // is a whole word: no letter or digit follows the first minLength bytes of its body
)

var (
	urlPath        = chars(alnumChars + "/_-")
	anyBase64Chars = chars(alnumChars + "+/=_-")
	tokenFormats   = []token{
		{awsAccessKey, "AKIA ASIA ABIA ACCA", uppersAndDigits, 16, wholeWord},
		{gitHubToken, "ghp_ gho_ ghu_ ghs_ ghr_", alnums, 30, anywhere},
		{gitHubToken, "github_pat_", wordChars, 30, randomBody},
		{
			gitLabToken,
			"glpat- glptt- gldt- glrt- glrtr- glcbt- gloas- glft- glimt- glagent- glwt- glsoat- glffct- GR1348941",
			dottedNameChars, 20, atWordStart,
		},
		{anthropicKey, "sk-ant-", urlSafe, 20, anywhere},
		{openAIKey, "sk-proj- sk-svcacct- sk-admin- sk-None-", urlSafe, 20, atWordStart},
		{openAIKey, "sk-", alnums, 20, atWordStart},
		{slackToken, "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", urlSafe, 16, randomBody},
		{slackToken, "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", urlPath, 32, anywhere},
		{stripeKey, "sk_live_ rk_live_ sk_test_ rk_test_", alnums, 16, atWordStart},
		{stripeKey, "whsec_", base64Std, 24, atWordStart},
		{googleKey, "AIza", urlSafe, 35, wholeWord},
		{googleKey, "GOCSPX-", urlSafe, 24, anywhere},
		{googleKey, "ya29.", dottedNameChars, 30, atWordStart},
		{npmToken, "npm_", alnums, 36, atWordStart},
		{PrivateKey, "AGE-SECRET-KEY-1", uppersAndDigits, 58, anywhere},
		// A PEM file in base64, as Kubernetes keeps it: PKCS #8, RSA, EC and OpenSSH.
		{
			PrivateKey,
			"LS0tLS1CRUdJTiBQUklWQVRFIEtF LS0tLS1CRUdJTiBSU0EgUFJJVkFU LS0tLS1CRUdJTiBFQyBQUklWQVRF " +
				"LS0tLS1CRUdJTiBPUEVOU1NIIFBS",
			base64Std, 64, anywhere,
		},
		{vendorKey, "pypi-AgE", urlSafe, 50, anywhere},
		{vendorKey, "hf_ api_org_", alnums, 34, wholeWord}, // Hugging Face
		{vendorKey, "hf_oauth_ hf_jwt_", dottedNameChars, 30, randomBody},
		{vendorKey, "SG.", dottedNameChars, 66, wholeWord},                                   // SendGrid
		{vendorKey, "dop_v1_ doo_v1_ dor_v1_", hexDigits, 64, anywhere},                      // DigitalOcean
		{vendorKey, "shpat_ shpss_ shpca_ shppa_ shpua_ shprt_", hexDigits, 32, atWordStart}, // Shopify
		{vendorKey, "dckr_pat_", urlSafe, 24, randomBody},
		{vendorKey, "hvs. hvb.", urlSafe, 24, randomBody},       // Vault
		{vendorKey, "dapi", hexDigits, 32, wholeWord},           // Databricks
		{vendorKey, "lin_api_", alnums, 40, anywhere},           // Linear
		{vendorKey, "ntn_", alnums, 40, atWordStart},            // Notion
		{vendorKey, "ATATT3", anyBase64Chars, 100, atWordStart}, // Atlassian
		{vendorKey, "glsa_", wordChars, 40, randomBody},         // Grafana
		{vendorKey, "glc_", base64Std, 32, randomBody},
		{vendorKey, "eyJrIjoi", base64Std, 64, atWordStart},
		{vendorKey, "sk-or-v1-", hexDigits, 64, anywhere},
		{vendorKey, "gsk_ xai-", alnums, 48, atWordStart},
	}
)

// triggerBytes is how many bytes of a prefix form its trigger: enough to make matches rare, and few enough to keep the
// automaton small.
const triggerBytes = 7

func tokenRules() (list []rule) {
	for _, t := range tokenFormats {
		detectors := t.detector
		if detectors == awsAccessKey {
			detectors |= awsSecretKey
		}
		for prefix := range strings.FieldsSeq(t.prefixes) {
			list = append(list, rule{detectors, []string{prefix[:min(len(prefix), triggerBytes)]},
				func(s *scanner, at int) int { return t.check(s, at, prefix) }})
		}
	}
	return list
}

func (t *token) check(s *scanner, at int, prefix string) int {
	text, body := s.text, at+len(prefix)
	if !strings.HasPrefix(text[at:], prefix) || t.boundary != anywhere && !startsWord(text, at) {
		return at
	}
	end := body + t.minLength
	if end > len(text) || t.boundary == wholeWord && alnums.at(text, end) {
		return at
	}
	head := text[body:end]
	if !t.body.all(head) || t.boundary == randomBody && !digits.any(head) && !looksRandom(head) || isFiller(head) {
		return at
	}
	end = trimFullStops(text, t.body.skip(text, end))
	if !isZeros(text[body:end]) && (t.detector != awsAccessKey || !s.namesSigner(at)) {
		s.add(t.detector, at, end)
	}
	if t.detector == awsAccessKey {
		s.scanAWSSecretAfter(end)
	}
	return end
}

// isFiller reports whether a token's body is filler text from documentation.
func isFiller(body string) bool {
	return strings.Contains(body, "xxxxxx") || strings.Contains(body, "XXXXXX") ||
		strings.Contains(body, "your-") || strings.Contains(body, "your_") || strings.Contains(body, "YOUR_")
}

// trimFullStops moves the offset end back past any trailing dots, and returns it. Such dots end a sentence, and are not
// part of a token.
func trimFullStops(text string, end int) int {
	for text[end-1] == '.' {
		end--
	}
	return end
}

const awsSecretLen = 40

// scanAWSSecretAfter finds an unlabelled secret key after its access key id, as in the AWS console's CSV file.
func (s *scanner) scanAWSSecretAfter(end int) {
	start := pairGap.skipUpTo(s.text, end, 8)
	if isEscapedSpace(s.text, start) {
		start += 2
	}
	if stop := base64Std.skipUpTo(s.text, start, awsSecretLen+1); isAWSSecret(s.text[start:stop]) {
		s.add(awsSecretKey, start, stop)
	}
}

var pairGap = chars(" \t\r\n,:;|\"'")

func isAWSSecret(value string) bool {
	return len(value) == awsSecretLen && base64Std.all(value) && !hexDigits.all(value) && !isFiller(value)
}
