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
	{"subscriptionkey", weakCredentialKey}, {"socialsecuritynumber", ssnKey},
}

// harmlessTokens are words in a key's name which show that the token is not a secret, as in NEXT_PAGE_TOKEN.
var harmlessTokens = listOf("page paging pagination next prev cursor continu sync resume progress idempotency start csrf")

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
	case strings.HasSuffix(key, "_TOKEN") && !harmlessTokens.occursIn(key):
		return weakCredentialKey // an environment variable; a plain "token" is often a cursor or a lexer's token
	}
	return ordinaryKey
}

var keyLastLetters = chars("deytnsrDEYTNSR")
