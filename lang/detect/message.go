package detect

import (
	"cmp"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// ScanMessage is [ScanValue] for a message from an upstream. It skips images and audio in base64, and decodes blobs
// that contain text.
func ScanMessage(v *jsonval.Value, want Set) Set {
	_, found := walk(v, want, walker{message: true})
	return found
}

// RedactMessage is [RedactValue] for a message from an upstream. A blob is decoded, redacted and encoded again.
func RedactMessage(v *jsonval.Value, want Set) (*jsonval.Value, Set) {
	return walk(v, want, walker{message: true, redact: true})
}

// messageMember scans v, the value of one member of an object, with the special cases of MCP messages: base64 content,
// server state and the JSON-RPC id. ofResult is set if the object is the message itself or the message's result.
func (w *walker) messageMember(
	f field, object *jsonval.Value, key string, v *jsonval.Value, depth int, ofResult bool,
) *jsonval.Value {
	switch {
	case v.Kind() == jsonval.String && (key == "data" || key == "blob"):
		mime := cmp.Or(object.Get("mimeType").Text(), object.Get("media_type").Text())
		if key == "blob" || mime != "" {
			return w.scanBase64(f, strings.ToLower(mime), v)
		}
	case v.Kind() == jsonval.String && (key == "requestState" || key == "nextCursor") && ofResult:
		// Both members hold opaque state that the client must send back unchanged. A server may encode its state as a JWT,
		// so a JWT here is not a leak.
		return w.valueWithout(jwt, f, v)
	case v.Kind() == jsonval.Number && key == "id" && depth == 0 && object.Get("jsonrpc") != nil:
		return v
	}
	return w.value(f, v, depth+1)
}

// valueWithout scans v with one detector turned off.
func (w *walker) valueWithout(detector Set, f field, v *jsonval.Value) *jsonval.Value {
	wanted := w.want & detector
	w.want &^= detector
	v = w.value(f, v, 0)
	w.want |= wanted
	return v
}

// shortBase64 is the length below which base64 is also scanned undecoded, because many credentials are valid base64.
const shortBase64 = 256

// scanBase64 reads a string that claims to be base64.
func (w *walker) scanBase64(f field, mime string, v *jsonval.Value) *jsonval.Value {
	text := v.Text()
	media := strings.HasPrefix(mime, "image/") || strings.HasPrefix(mime, "audio/") || strings.HasPrefix(mime, "video/")
	wellFormed := base64Lines.all(strings.TrimRight(text, "=\r\n"))
	if !wellFormed || len(text) < shortBase64 {
		if redacted := w.value(f, v, 0); redacted != v {
			return redacted
		}
	}
	if media && !isTextType(mime) && wellFormed {
		return v
	}
	data := decodeBase64(text)
	if !isTextType(mime) && !utf8.Valid(data) {
		return v
	}
	decoded := string(data)
	if redacted := w.scanString(field{}, decoded); redacted != decoded {
		return jsonval.NewString(base64.StdEncoding.EncodeToString([]byte(redacted)))
	}
	return v
}

var base64Lines = chars(alnumChars + "+/\r\n")

func isTextType(mime string) bool {
	return strings.HasPrefix(mime, "text/") || textSubtypes.occursIn(mime)
}

var textSubtypes = listOf("json +xml /xml yaml toml script x-sh pem charset=")

// decodeBase64 is as lenient as clients are: it accepts both alphabets, and skips all other characters.
func decodeBase64(text string) []byte {
	clean := make([]byte, 0, len(text))
	for i := range len(text) {
		switch c := text[i]; {
		case c == '-':
			clean = append(clean, '+')
		case c == '_':
			clean = append(clean, '/')
		case c != '=' && base64Std[c]:
			clean = append(clean, c)
		}
	}
	data, _ := base64.RawStdEncoding.AppendDecode(nil, clean) // an error in the last character keeps the bytes before it
	return data
}
