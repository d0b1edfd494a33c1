package detect

import "strings"

// A token is a credential that its issuer marks with a prefix.
type token struct {
	detector Set
	prefixes string // separated by spaces
	body     *charset
	least    int // the body's length
	fit      fit
}

// fit says how a token must stand in its text. A prefix that ordinary words and
// base64 can hold needs more than one that only its issuer writes.
type fit uint8

const (
	anywhere fit = iota
	alone        // starts a word
	random       // starts a word, and its body is not a name
	exact        // is a whole word, of just that length
)

var (
	urlPath  = chars(alnumChars + "/_-")
	padded   = chars(alnumChars + "+/=_-")
	tokenSet = []token{
		{awsAccessKey, "AKIA ASIA ABIA ACCA", capitals, 16, exact},
		{gitHubToken, "ghp_ gho_ ghu_ ghs_ ghr_", alnums, 30, anywhere},
		{gitHubToken, "github_pat_", wordChars, 30, random},
		{gitLabToken, "glpat- glptt- gldt- glrt- glcbt- gloas-", dotted, 20, alone},
		{anthropicKey, "sk-ant-", urlSafe, 20, anywhere},
		{openAIKey, "sk-proj- sk-svcacct- sk-admin- sk-None-", urlSafe, 20, alone},
		{openAIKey, "sk-", alnums, 20, alone},
		{slackToken, "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", urlSafe, 16, random},
		{slackToken, "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", urlPath, 32, anywhere},
		{stripeKey, "sk_live_ rk_live_ sk_test_ rk_test_", alnums, 16, alone},
		{stripeKey, "whsec_", base64Std, 24, alone},
		{googleKey, "AIza", urlSafe, 35, exact},
		{googleKey, "GOCSPX-", urlSafe, 24, anywhere},
		{googleKey, "ya29.", dotted, 30, alone},
		{npmToken, "npm_", alnums, 36, alone},
		{PrivateKey, "AGE-SECRET-KEY-1", capitals, 58, anywhere},
		// A PEM file in base64, as Kubernetes keeps it: PKCS #8, RSA, EC and OpenSSH.
		{PrivateKey, "LS0tLS1CRUdJTiBQUklWQVRFIEtF LS0tLS1CRUdJTiBSU0EgUFJJVkFU LS0tLS1CRUdJTiBFQyBQUklWQVRF LS0tLS1CRUdJTiBPUEVOU1NIIFBS", base64Std, 64, anywhere},
		{vendorKey, "pypi-AgE", urlSafe, 50, anywhere},
		{vendorKey, "hf_", alnums, 34, exact},                     // Hugging Face
		{vendorKey, "SG.", dotted, 66, exact},                     // SendGrid
		{vendorKey, "dop_v1_ doo_v1_", hexDigits, 64, anywhere},   // DigitalOcean
		{vendorKey, "shpat_ shpss_ shpca_", hexDigits, 32, alone}, // Shopify
		{vendorKey, "dckr_pat_", urlSafe, 24, random},
		{vendorKey, "hvs. hvb.", urlSafe, 24, random}, // Vault
		{vendorKey, "dapi", hexDigits, 32, exact},     // Databricks
		{vendorKey, "lin_api_", alnums, 40, anywhere}, // Linear
		{vendorKey, "ntn_", alnums, 40, alone},        // Notion
		{vendorKey, "ATATT3", padded, 100, alone},     // Atlassian
		{vendorKey, "glsa_", wordChars, 40, random},   // Grafana
		{vendorKey, "sk-or-v1-", hexDigits, 64, anywhere},
		{vendorKey, "gsk_ xai-", alnums, 48, alone},
	}
)

// triggerBytes of a prefix are enough to make a hit rare, and keep the automaton small.
const triggerBytes = 7

func tokenRules() (list []rule) {
	for _, t := range tokenSet {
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
	if !strings.HasPrefix(text[at:], prefix) || t.fit != anywhere && !startsWord(text, at) {
		return at
	}
	end := body + t.least
	if end > len(text) || t.fit == exact && alnums.at(text, end) {
		return at
	}
	head := text[body:end]
	if !t.body.all(head) || t.fit == random && !digits.any(head) && !jumbled(head) || blanked(head) {
		return at
	}
	end = trimStops(text, t.body.skip(text, end))
	s.add(t.detector, at, end)
	if t.detector == awsAccessKey {
		s.awsSecretAfter(end)
	}
	return end
}

// blanked reports whether documentation has put filler where a token's body would be.
func blanked(body string) bool {
	return strings.Contains(body, "xxxxxx") || strings.Contains(body, "XXXXXX") ||
		strings.Contains(body, "your-") || strings.Contains(body, "your_") || strings.Contains(body, "YOUR_")
}

// trimStops moves end back before the full stops that end a sentence.
func trimStops(text string, end int) int {
	for text[end-1] == '.' {
		end--
	}
	return end
}

const awsSecretLen = 40

// awsSecretAfter finds the secret that follows its key id with no name, as in the console's CSV file.
func (s *scanner) awsSecretAfter(end int) {
	start := pairGap.skipUpTo(s.text, end, 8)
	if escapedSpace(s.text, start) {
		start += 2
	}
	if stop := base64Std.skipUpTo(s.text, start, awsSecretLen+1); awsSecret(s.text[start:stop]) {
		s.add(awsSecretKey, start, stop)
	}
}

var pairGap = chars(" \t\r\n,:;|\"'")

func awsSecret(value string) bool {
	return len(value) == awsSecretLen && base64Std.all(value) && !hexDigits.all(value) && !blanked(value)
}
