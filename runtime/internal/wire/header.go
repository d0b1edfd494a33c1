package wire

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The transport's headers, spelled as net/http keys them.
const (
	HeaderRevision  = "Mcp-Protocol-Version"
	HeaderSession   = "Mcp-Session-Id"
	HeaderMethod    = "Mcp-Method"
	HeaderName      = "Mcp-Name"
	HeaderLastEvent = "Last-Event-Id"
	paramPrefix     = "Mcp-Param-"
)

// CheckHeaders returns the revision of a message that came over HTTP, which is empty for a
// session-based one that names none. It refuses headers that disagree with the body, and a modern
// request without the ones that it must have.
func CheckHeaders(h http.Header, m Message) (Revision, *Error) {
	revision := Revision(h.Get(HeaderRevision))
	switch {
	case len(h[HeaderRevision]) > 1:
		return "", mismatch(HeaderRevision, "is given more than once")
	case m.Revision() != "" && revision == "" && m.IsRequest():
		return "", mismatch(HeaderRevision, "is missing")
	case m.Revision() != "" && revision != "" && revision != m.Revision():
		return "", mismatch(HeaderRevision, "does not match the body")
	}
	modern := m.IsRequest() && (m.Revision() != "" || revision.Supported() && revision.Stateless())
	if modern {
		if err := CheckMeta(m); err != nil {
			return "", err
		}
	}
	if revision != "" && !revision.Supported() {
		return "", unknownRevision(revision)
	}
	if values := h[HeaderMethod]; modern && values == nil {
		return "", mismatch(HeaderMethod, "is missing")
	} else if values != nil && (len(values) > 1 || values[0] != m.Method()) {
		return "", mismatch(HeaderMethod, "does not match the body")
	}
	if key := NameKey(m.Method()); key != "" {
		return revision, checkMirror(h, HeaderName, m.Params().Get(key), modern && revision.Has(m.Method()))
	}
	return revision, nil
}

func mismatch(header, problem string) *Error {
	return Errorf(CodeHeaderMismatch, "Header mismatch: %s %s", header, problem)
}

func checkMirror(h http.Header, header string, value *jsonval.Value, required bool) *Error {
	want, mirrored := mirrorText(value)
	switch values := h[header]; {
	case values == nil && mirrored && required:
		return mismatch(header, "is missing")
	case values == nil:
		return nil
	case len(values) > 1:
		return mismatch(header, "is given more than once")
	}
	got, ok := decodeHeader(h.Get(header))
	if !ok {
		return mismatch(header, "is neither plain ASCII nor valid base64")
	}
	if value.Kind() == jsonval.Number {
		a, ok := jsonval.ParseDecimal(got)
		if b, _ := jsonval.ParseDecimal(want); ok && a == b {
			return nil
		}
	}
	if !mirrored || got != want {
		return mismatch(header, "does not match the body")
	}
	return nil
}

// mirrorText returns a value as a header has it. Only strings, numbers and booleans have one.
func mirrorText(value *jsonval.Value) (string, bool) {
	switch value.Kind() {
	case jsonval.String, jsonval.Bool:
		return value.Literal(), true
	case jsonval.Number:
		// 42.0 is mirrored as 42.
		const safe = 1 << 53
		if f, err := strconv.ParseFloat(value.Literal(), 64); err == nil && -safe < f && f < safe {
			if whole := jsonval.NewInt(int64(f)); whole.Equal(value) {
				return whole.Literal(), true
			}
		}
		return value.Literal(), true
	}
	return "", false
}

// SetHeaders mirrors a message of the given revision in h.
func SetHeaders(h http.Header, m Message, revision Revision) {
	if revision != "" {
		h[HeaderRevision] = []string{string(revision)}
	}
	if !revision.Stateless() || m.Method() == "" {
		return
	}
	h[HeaderMethod] = []string{m.Method()}
	if name := m.Name(); name != "" {
		h[HeaderName] = []string{encodeHeader(name)}
	}
}

// A Param is an argument that a tool's schema marks with x-mcp-header.
type Param struct {
	Header string
	Path   []string
}

// Params are those of one tool.
type Params []Param

// ParamsOf finds the marked arguments of an input schema: those reached through `properties` alone.
func ParamsOf(schema *jsonval.Value) Params {
	var params Params
	for _, property := range schema.Get("properties").Members() {
		if name := property.Value.Get("x-mcp-header").Text(); httpguts.ValidHeaderFieldName(name) {
			params = append(params, Param{http.CanonicalHeaderKey(paramPrefix + name), []string{strings.Clone(property.Key)}})
		}
		for _, inner := range ParamsOf(property.Value) {
			params = append(params, Param{inner.Header, append([]string{strings.Clone(property.Key)}, inner.Path...)})
		}
	}
	return params
}

// Check refuses a header that disagrees with its argument and, if they are required, a missing one.
func (params Params) Check(h http.Header, args *jsonval.Value, required bool) *Error {
	for _, p := range params {
		if err := checkMirror(h, p.Header, At(args, p.Path...), required); err != nil {
			return err
		}
	}
	return nil
}

// Headers returns the Mcp-Param headers of a call: the tool's own, made from args, and whichever
// others the client sent.
func (params Params) Headers(from http.Header, args *jsonval.Value) http.Header {
	h := http.Header{}
	for name, values := range from {
		if strings.HasPrefix(name, paramPrefix) {
			h[name] = values
		}
	}
	for _, p := range params {
		delete(h, p.Header)
		if text, ok := mirrorText(At(args, p.Path...)); ok {
			h[p.Header] = []string{encodeHeader(text)}
		}
	}
	return h
}

const encodedPrefix, encodedSuffix = "=?base64?", "?="

// encodeHeader returns text in a form that a header can carry unchanged.
func encodeHeader(text string) string {
	if _, encoded := cutEncoded(text); !encoded && headerSafe(text) && strings.Trim(text, " \t") == text {
		return text
	}
	return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text)) + encodedSuffix
}

// decodeHeader undoes [encodeHeader].
func decodeHeader(value string) (string, bool) {
	inner, encoded := cutEncoded(value)
	if !encoded {
		return value, headerSafe(value)
	}
	text, err := base64.StdEncoding.DecodeString(inner)
	return string(text), err == nil
}

func cutEncoded(value string) (string, bool) {
	inner, hasPrefix := strings.CutPrefix(value, encodedPrefix)
	inner, hasSuffix := strings.CutSuffix(inner, encodedSuffix)
	return inner, hasPrefix && hasSuffix
}

func headerSafe(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && r != '\t' })
}
