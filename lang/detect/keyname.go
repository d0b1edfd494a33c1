package detect

import (
	"bytes"
	"strings"
)

// keyKind is what a key's name says of its value.
type keyKind uint8

const (
	ordinaryKey keyKind = iota
	passwordKey
	credentialKey
	// maybeKey names a credential only if the value looks generated.
	maybeKey
	awsKey
	ssnKey
)

var keyEndings = []struct {
	ending string
	kind   keyKind
}{
	{"secretaccesskey", awsKey}, {"awssecretkey", awsKey}, {"awssecret", awsKey},
	{"password", passwordKey}, {"passwd", passwordKey}, {"passphrase", passwordKey}, {"pwd", passwordKey},
	{"secret", credentialKey}, {"authorization", credentialKey}, {"secretkeybase", credentialKey},
	{"apikey", credentialKey}, {"secretkey", credentialKey}, {"privatekey", credentialKey},
	{"accesstoken", credentialKey}, {"refreshtoken", credentialKey}, {"authtoken", credentialKey}, {"apitoken", credentialKey},
	{"bearertoken", credentialKey}, {"sessiontoken", credentialKey}, {"privatetoken", credentialKey}, {"secrettoken", credentialKey},
	{"securitytoken", credentialKey}, {"bottoken", credentialKey},
	{"accesskey", maybeKey}, {"accountkey", maybeKey}, {"signingkey", maybeKey}, {"encryptionkey", maybeKey}, {"masterkey", maybeKey},
	{"authkey", maybeKey}, {"subscriptionkey", maybeKey},
	{"socialsecuritynumber", ssnKey},
}

// Tokens that only say where a listing stopped, or which request this is.
var harmlessTokens = listOf("page paging pagination next prev cursor continu sync resume progress idempotency start csrf")

func classifyKey(key string) keyKind {
	if len(key) < len("pwd") || !keyLast[key[len(key)-1]] {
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
		return maybeKey
	case strings.HasSuffix(key, "_TOKEN") && !harmlessTokens.within(key):
		return maybeKey // an environment variable; a bare "token" is as often a cursor or a lexer's
	}
	return ordinaryKey
}

var keyLast = chars("deytnsrDEYTNSR")
