// Package detect finds credentials, personal data, injection wording and destructive shell lines, and redacts them.
//
// Start with [Set] and [Scan]. [ScanValue] scans a call's arguments, and [ScanMessage] scans an upstream's messages.
// Each has a matching Redact function. Time is linear in the input, and every function is safe for concurrent use.
package detect

import (
	"fmt"
	"slices"
	"strings"
)

// Set is a bit set of detectors. The bits may change between releases, so store names instead.
type Set uint64

// The detectors. If two detectors match the same text, the redaction marker names the earlier one in this list.
const (
	PrivateKey Set = 1 << iota
	awsAccessKey
	awsSecretKey
	gitHubToken
	gitLabToken
	anthropicKey
	openAIKey
	slackToken
	stripeKey
	googleKey
	npmToken
	vendorKey
	jwt
	urlPassword
	bearerToken
	SensitiveKey

	creditCard
	ssn
	iban

	email
	Injection
	DestructiveShell

	// customPattern is not a detector. It is set in a redaction's result if one of the custom regexps matched.
	customPattern
	// linkSignature is no detector, since a presigned link must arrive whole. Only [Mask] looks for it.
	linkSignature
	// SecretMember is not a detector either. A scan that wants it reports it if [SensitiveKey] finds a member of the
	// scanned JSON itself, as opposed to something that is written inside one of its strings.
	SecretMember
)

// The groups of detectors, which policies name `secret` and `pii`. Secret has every detector up to and including
// SensitiveKey.
const (
	Secret = SensitiveKey<<1 - 1
	PII    = creditCard | ssn | iban
)

// SureSecret is what is surely a credential. It leaves out the passwords that are found inside text, since most of
// those are samples in manuals, tests and Compose files.
const SureSecret = Secret&^(SensitiveKey|urlPassword) | SecretMember

const allDetectors = customPattern - 1

// detectorNames is in the order of the bits.
var detectorNames = []string{
	"private_key", "aws_access_key", "aws_secret_key", "github_token", "gitlab_token", "anthropic_key", "openai_key",
	"slack_token", "stripe_key", "google_key", "npm_token", "vendor_key", "jwt", "url_password", "bearer_token",
	"sensitive_key", "credit_card", "ssn_us", "iban", "email", "injection", "destructive_shell", "custom",
	"signature",
}

// Names lists the names that [Parse] accepts: the groups, then the detectors.
func Names() []string { return append([]string{"secret", "pii"}, allDetectors.Names()...) }

// Parse converts names of detectors and groups, such as "jwt" and "pii", to a Set.
func Parse(list ...string) (Set, error) {
	var set Set
	for _, name := range list {
		switch i := slices.Index(detectorNames, name); {
		case name == "secret":
			set |= Secret
		case name == "pii":
			set |= PII
		case i >= 0 && allDetectors&(1<<i) != 0:
			set |= 1 << i
		default:
			return 0, fmt.Errorf("unknown detector %q: use one of %s", name, strings.Join(Names(), ", "))
		}
	}
	return set, nil
}

// Names lists the set's detectors, always in the same order.
func (s Set) Names() []string {
	var list []string
	for i, name := range detectorNames {
		if s&(1<<i) != 0 {
			list = append(list, name)
		}
	}
	return list
}

func (s Set) String() string { return strings.Join(s.Names(), ",") }

// WithMembers returns s, with [SecretMember] if s has the detector that finds such members.
func (s Set) WithMembers() Set {
	if s&SensitiveKey != 0 {
		return s | SecretMember
	}
	return s
}

// Span is the byte range of one finding.
type Span struct {
	Start, End int
	Detector   Set
}
