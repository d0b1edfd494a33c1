package detect

import (
	"bytes"
	"strings"
)

// keyKind is the kind of value that a key's name implies.
type keyKind uint8

const (
	ordinaryKey keyKind = iota
	passwordKey
	credentialKey
	// weakCredentialKey names a credential only if the value looks generated.
	weakCredentialKey
	// tokenKey is a name such as datadog_token, under which many other things are kept too.
	tokenKey
	awsKey
	ssnKey
)

func (k keyKind) isCredential() bool { return k != ordinaryKey && k != ssnKey }

var keyEndings = []struct {
	ending string
	kind   keyKind
}{
	{"secretaccesskey", awsKey}, {"awssecretkey", awsKey}, {"awssecret", awsKey}, {"password", passwordKey},
	{"passwd", passwordKey}, {"passphrase", passwordKey}, {"pwd", passwordKey}, {"secret", credentialKey},
	{"authorization", credentialKey}, {"secretkeybase", credentialKey}, {"apikey", credentialKey},
	{"secretkey", credentialKey}, {"privatekey", credentialKey}, {"accesstoken", credentialKey},
	{"refreshtoken", credentialKey}, {"authtoken", credentialKey}, {"apitoken", credentialKey},
	{"bearertoken", credentialKey}, {"sessiontoken", credentialKey}, {"privatetoken", credentialKey},
	{"secrettoken", credentialKey}, {"securitytoken", credentialKey}, {"bottoken", credentialKey},
	{"accesskey", weakCredentialKey}, {"accountkey", weakCredentialKey}, {"signingkey", weakCredentialKey},
	{"encryptionkey", weakCredentialKey}, {"masterkey", weakCredentialKey}, {"authkey", weakCredentialKey},
	{"subscriptionkey", weakCredentialKey}, {"appkey", weakCredentialKey}, {"applicationkey", weakCredentialKey},
	{"socialsecuritynumber", ssnKey},
}

var (
	// harmlessTokens are words in a key's name which show that the token is not a secret, as in NEXT_PAGE_TOKEN.
	harmlessTokens = listOf("page nextpage paging pagination next prev previous cursor continue continuation sync " +
		"resume resumption progress idempotency start starting csrf xsrf")
	// handleTokens name the handles that an API gives out to be passed back, and the ids that some APIs call tokens.
	// They count as secrets only in an environment variable.
	handleTokens = listOf("skip delta change scroll after before end marker batch query search list state version " +
		"lock lease cancel cancellation confirm confirmation consistency concurrency dedup deduplication correlation " +
		"trace tracking request client task job upload download file folder doc document node obj parent wiki " +
		"spreadsheet authenticity forgery antiforgery")
)

// NamesCredential reports whether the name of a variable, a header or an option says that its value is a credential.
func NamesCredential(name string) bool {
	name = "_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	return classifyKey(name).isCredential() && name != "_PWD" && name != "_OLDPWD"
}

func classifyKey(key string) keyKind {
	if len(key) < len("pwd") || !keyLastLetters[key[len(key)-1]] {
		return ordinaryKey
	}
	var buf [32]byte
	folded := appendFolded(buf[:0], key[max(len(key)-len(buf), 0):])
	for _, e := range keyEndings {
		if n := len(folded) - len(e.ending); n >= 0 && folded[n] == e.ending[0] && string(folded[n:]) == e.ending {
			return e.kind
		}
	}
	switch {
	case bytes.HasSuffix(folded, []byte("ssn")) && (len(key) == 3 || !letters[key[len(key)-4]] || uppers[key[len(key)-3]]):
		return ssnKey
	case strings.HasSuffix(key, "_PASS"), strings.HasSuffix(key, "_pass"):
		return weakCredentialKey
	case bytes.HasSuffix(folded, []byte("publickeytoken")):
		return ordinaryKey // part of the name of a .NET assembly
	case bytes.HasSuffix(folded, []byte("token")):
		return classifyToken(key[max(len(key)-maxExamined, 0):])
	}
	return ordinaryKey
}

func classifyToken(key string) keyKind {
	owner := key[:len(key)-len("token")]
	switch {
	case harmlessTokens.hasWordOf(owner):
		return ordinaryKey
	case strings.HasSuffix(key, "_TOKEN"):
		return weakCredentialKey // an environment variable
	case !letters.any(owner), handleTokens.has(lastWord(owner)):
		return ordinaryKey // a plain "token" is often a cursor or a lexer's token
	}
	return tokenKey
}

var keyLastLetters = chars("deytnsrDEYTNSR")
