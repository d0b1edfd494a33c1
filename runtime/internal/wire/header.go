package wire

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The transport's headers, in net/http's canonical form.
const (
	HeaderRevision  = "Mcp-Protocol-Version"
	HeaderSession   = "Mcp-Session-Id"
	HeaderMethod    = "Mcp-Method"
	HeaderName      = "Mcp-Name"
	HeaderLastEvent = "Last-Event-Id"
	paramPrefix     = "Mcp-Param-"
)

// CheckHeaders returns the revision of a message that came over HTTP, or "" if it names none, as is allowed in a
// session. It refuses headers that disagree with the body, and a stateless request that lacks a required header.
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
	stateless := m.IsRequest() && (m.Revision() != "" || revision.Supported() && revision.Stateless())
	if stateless {
		if err := CheckMeta(m); err != nil {
			return "", err
		}
	}
	if revision != "" && !revision.Supported() {
		return "", unknownRevision(revision)
	}
	if values := h[HeaderMethod]; stateless && values == nil {
		return "", mismatch(HeaderMethod, "is missing")
	} else if values != nil && (len(values) > 1 || values[0] != m.Method()) {
		return "", mismatch(HeaderMethod, "does not match the body")
	}
	if key := NameKey(m.Method()); key != "" {
		return revision, checkHeader(h, HeaderName, m.Params().Get(key), stateless && revision.HasMethod(m.Method()))
	}
	return revision, nil
}

func mismatch(header, problem string) *Error {
	return Errorf(CodeHeaderMismatch, "Header mismatch: %s %s", header, problem)
}

func checkHeader(h http.Header, header string, value *jsonval.Value, required bool) *Error {
	want, mirrored := headerText(value)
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

// headerText returns the text that mirrors a value in a header. Only strings, numbers and booleans are mirrored.
func headerText(value *jsonval.Value) (string, bool) {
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

// SetHeaders sets Mcp-Protocol-Version in h and, for a stateless revision, Mcp-Method and Mcp-Name from the message.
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

// A param is an argument that a tool's schema marks with x-mcp-header.
type param struct {
	header string
	path   []string
}

// Params lists the arguments of one tool that are mirrored in headers.
type Params []param

// ParamsOf finds the arguments that an input schema marks with x-mcp-header. It descends only into `properties`.
func ParamsOf(schema *jsonval.Value) Params {
	var params Params
	for _, property := range schema.Get("properties").Members() {
		key := property.Key // cloned below, so that Params does not keep the whole message in memory
		if name := property.Value.Get("x-mcp-header").Text(); httpguts.ValidHeaderFieldName(name) {
			params = append(params, param{http.CanonicalHeaderKey(paramPrefix + name), []string{strings.Clone(key)}})
		}
		for _, inner := range ParamsOf(property.Value) {
			params = append(params, param{inner.header, append([]string{strings.Clone(key)}, inner.path...)})
		}
	}
	return params
}

// Check refuses a header that disagrees with its argument. If `required` is true, it also refuses a missing header.
func (params Params) Check(h http.Header, args *jsonval.Value, required bool) *Error {
	for _, p := range params {
		if err := checkHeader(h, p.header, args.GetPath(p.path...), required); err != nil {
			return err
		}
	}
	return nil
}

// Headers builds the Mcp-Param header of each listed param from args, and copies other Mcp-Param headers from `from`.
func (params Params) Headers(from http.Header, args *jsonval.Value) http.Header {
	h := http.Header{}
	for name, values := range from {
		if strings.HasPrefix(name, paramPrefix) {
			h[name] = values
		}
	}
	for _, p := range params {
		delete(h, p.header)
		if text, ok := headerText(args.GetPath(p.path...)); ok {
			h[p.header] = []string{encodeHeader(text)}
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
