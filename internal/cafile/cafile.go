// Package cafile reads the certificates of a server's `ca_file`, for the compiler and for the gateway.
package cafile

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// MaxBytes leaves room for a copy of a system's roots.
const MaxBytes = 1 << 20

// Hint says what a good file looks like.
const Hint = "give the authority's certificate in PEM, which starts with -----BEGIN CERTIFICATE-----"

// Parse returns the certificates of a PEM or DER file as plain PEM, without anything else that the file has. Its error
// follows the file's name, and never quotes the file.
func Parse(data []byte) (certificates string, err error) {
	var blocks []*pem.Block
	if inDER, err := x509.ParseCertificates(data); err == nil {
		for _, c := range inDER {
			blocks = append(blocks, &pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})
		}
	}
	text := normalize(data)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			blocks = append(blocks, &pem.Block{Type: block.Type, Bytes: block.Bytes})
		}
	}
	switch {
	case len(blocks) < bytes.Count(text, []byte("-----BEGIN CERTIFICATE-----")):
		return "", errors.New("has a certificate that is cut short or damaged")
	case len(blocks) == 0 && HasPrivateKey(data):
		return "", errors.New("has a private key, and no certificate")
	case len(blocks) == 0:
		return "", errors.New("has no certificate")
	}
	var all strings.Builder
	for i, block := range blocks {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return "", fmt.Errorf("has a certificate, number %d, that cannot be read (%w)", i+1, err)
		}
		all.Write(pem.EncodeToMemory(block))
	}
	return all.String(), nil
}

// HasPrivateKey reports whether a PEM file has a private key.
func HasPrivateKey(data []byte) bool {
	return bytes.Contains(normalize(data), []byte("PRIVATE KEY-----"))
}

// normalize undoes what editors, pasting and concatenation do to PEM: a byte order mark, UTF-16, indentation, and a
// missing line break between two certificates. PEM is ASCII, so any other byte can go.
func normalize(data []byte) []byte {
	ascii := bytes.Map(func(r rune) rune {
		if r == 0 || r > '~' {
			return -1
		}
		return r
	}, data)
	var text []byte
	for line := range bytes.Lines(bytes.ReplaceAll(ascii, []byte("-----BEGIN"), []byte("\n-----BEGIN"))) {
		text = append(append(text, bytes.TrimSpace(line)...), '\n')
	}
	return text
}
