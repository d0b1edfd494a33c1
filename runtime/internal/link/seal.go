package link

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"time"
)

// A sealer encrypts what the gateway hands out and later takes back, so that it need not store it. Each value is sealed
// for a context, such as its purpose and a browser, and opens only for the same.
type sealer struct{ key []byte }

const (
	saltBytes   = 16
	expiryBytes = 4 // seconds since 1970
)

// encoding has only letters and digits, since Markdown takes a link's underscores for emphasis.
func encoding() *base32.Encoding { return base32.StdEncoding.WithPadding(base32.NoPadding) }

func (s sealer) mac(context ...string) []byte {
	mac := hmac.New(sha256.New, s.key)
	fmt.Fprintf(mac, "%q", context)
	return mac.Sum(nil)
}

// cipher derives a key that is used once, so its nonce may be fixed, and no number of values wears the main key out.
func (s sealer) cipher(salt []byte, context []string) (_ cipher.AEAD, nonce []byte) {
	block, _ := aes.NewCipher(s.mac(append([]string{"seal", string(salt)}, context...)...)) // the key's size is right
	aead, _ := cipher.NewGCM(block)                                                         // and so is the block's
	return aead, make([]byte, aead.NonceSize())
}

// seal returns text that is safe in a URL or a cookie.
func (s sealer) seal(value []byte, expires time.Time, context ...string) string {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	aead, nonce := s.cipher(salt, context)
	plain := append(binary.BigEndian.AppendUint32(nil, uint32(expires.Unix())), value...)
	return encoding().EncodeToString(aead.Seal(salt, nonce, plain, nil))
}

// open returns a value that was sealed for the context, unless it has expired.
func (s sealer) open(text string, context ...string) (value []byte, ok bool) {
	data, err := encoding().DecodeString(text)
	if err != nil || len(data) < saltBytes {
		return nil, false
	}
	aead, nonce := s.cipher(data[:saltBytes], context)
	plain, err := aead.Open(nil, nonce, data[saltBytes:], nil)
	if err != nil || time.Now().Unix() >= int64(binary.BigEndian.Uint32(plain)) {
		return nil, false
	}
	return plain[expiryBytes:], true
}
