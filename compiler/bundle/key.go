package bundle

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"

	"github.com/mcpfw/mcpfw/internal/textfile"
)

const (
	privateBlock = "PRIVATE KEY"
	publicBlock  = "PUBLIC KEY"
	maxKeyBytes  = 64 << 10
)

// EncodeKeys returns the files of a key pair: PKCS #8 and PKIX in PEM, as OpenSSL writes them.
func EncodeKeys(key ed25519.PrivateKey) (private, public []byte) {
	private, _ = x509.MarshalPKCS8PrivateKey(key) // fails only for other types of key
	public, _ = x509.MarshalPKIXPublicKey(key.Public())
	private = pem.EncodeToMemory(&pem.Block{Type: privateBlock, Bytes: private})
	public = pem.EncodeToMemory(&pem.Block{Type: publicBlock, Bytes: public})
	return private, public
}

// LoadPrivateKey reads a signing key file.
func LoadPrivateKey(path string) (ed25519.PrivateKey, error) {
	return loadKey[ed25519.PrivateKey](path, privateBlock, x509.ParsePKCS8PrivateKey)
}

// LoadPublicKey reads a public key file.
func LoadPublicKey(path string) (ed25519.PublicKey, error) {
	return loadKey[ed25519.PublicKey](path, publicBlock, x509.ParsePKIXPublicKey)
}

func loadKey[K ~[]byte](path, blockType string, parse func([]byte) (any, error)) (K, error) {
	data, err := textfile.Read(path, maxKeyBytes)
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	block, _ := pem.Decode(data)
	if block == nil || block.Type != blockType {
		return nil, fmt.Errorf("%s does not hold a %s in PEM: "+
			"`mcpfw key signing` writes a .key file for --sign and a .pub file for --trust", path, blockType)
	}
	parsed, err := parse(block.Bytes)
	key, ok := parsed.(K)
	if err != nil || !ok {
		return nil, fmt.Errorf("%s does not hold an Ed25519 key: make one with `mcpfw key signing`", path)
	}
	return key, nil
}

// Fingerprint is a short name of a public key, for people to compare.
func Fingerprint(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return "ed25519:" + hex.EncodeToString(sum[:16])
}
