package listing

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// This file prints held calls token by token, since their arguments grow many times over when parsed or indented.

// outline prints JSON under a title, and reports whether it has printed all of it. With `full` it shortens nothing.
func (p Printer) outline(title string, value jsontext.Value, full bool) (whole bool) {
	const maxLines, maxWidth = 30, 300
	whole, lines := true, 0
	for line := range outlineLines(value) {
		if lines == 0 {
			fmt.Fprintln(p.w, "  "+p.style.Dim(title))
		}
		lines++
		if !full && lines > maxLines {
			return false
		}
		if cut := plain.Cut(line, maxWidth); !full && cut != line {
			line, whole = cut, false
		}
		fmt.Fprintln(p.w, line)
	}
	return whole
}

// outlineLines yields a line for each value in valid JSON. Strings keep their quotes, and each line of a multi-line
// string starts with a bar, so no value can pose as another argument or as part of the listing.
func outlineLines(value jsontext.Value) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		o := outliner{jsontext.NewDecoder(bytes.NewBuffer(value)), yield}
		switch first := o.next(); first.Kind() {
		case '"': // JSON that the store could keep only as a string
			yield("    " + plain.Line(first.String()))
		case '{', '[':
			o.children("    ", first.Kind() == '{')
		}
	}
}

// An outliner's methods report whether to go on.
type outliner struct {
	decoder *jsontext.Decoder
	yield   func(string) bool
}

func (o outliner) next() jsontext.Token {
	token, _ := o.decoder.ReadToken() // the JSON was checked when it was read
	return token
}

func (o outliner) atEnd() bool {
	kind := o.decoder.PeekKind()
	return kind == '}' || kind == ']' || kind == 0
}

func (o outliner) children(indent string, named bool) bool {
	for !o.atEnd() {
		label := "-"
		if named {
			label = quoteKey(o.next().String()) + ":"
		}
		if !o.value(indent, label) {
			return false
		}
	}
	o.next()
	return true
}

func (o outliner) value(indent, label string) bool {
	token := o.next()
	switch kind, text := token.Kind(), token.String(); {
	case (kind == '{' || kind == '[') && o.atEnd():
		return o.yield(indent + label + " " + text + o.next().String())
	case kind == '{' || kind == '[':
		return o.yield(indent+label) && o.children(indent+"  ", kind == '{')
	case kind != '"':
		return o.yield(indent + label + " " + text)
	case !strings.Contains(text, "\n"):
		return o.yield(indent + label + " " + quote(text))
	default:
		more := o.yield(indent + label)
		for line := range strings.SplitSeq(text, "\n") {
			more = more && o.yield(indent+"  | "+plain.Line(line))
		}
		return more
	}
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // the decoder has refused invalid UTF-8
	return plain.Line(string(quoted))
}

// quoteKey puts a key in quotes unless it is an ordinary word.
func quoteKey(key string) string {
	text := quote(key)
	if key == "" || text != `"`+key+`"` || strings.ContainsAny(key, " :|") {
		return text
	}
	return key
}

func (p Printer) encoder() *jsontext.Encoder {
	return jsontext.NewEncoder(plain.LinesWriter(p.w), jsontext.WithIndent("  "))
}

// ApprovalJSON prints an approval as one indented document.
func (p Printer) ApprovalJSON(a operator.Approval) error {
	return cmp.Or(encode(p.encoder(), a), p.w.Flush())
}

// ApprovalsJSON prints the approvals that `each` supplies as one indented document.
func (p Printer) ApprovalsJSON(each func(use func(operator.Approval) error) error) error {
	e := p.encoder()
	err := cmp.Or(
		e.WriteToken(jsontext.BeginObject), e.WriteToken(jsontext.String("approvals")), e.WriteToken(jsontext.BeginArray),
		each(func(a operator.Approval) error { return encode(e, a) }))
	if err != nil {
		return err
	}
	return cmp.Or(e.WriteToken(jsontext.EndArray), e.WriteToken(jsontext.EndObject), p.w.Flush())
}

func encode(e *jsontext.Encoder, a operator.Approval) error {
	compact := bytes.NewBuffer(make([]byte, 0, a.Size+1024))
	err := json.MarshalWrite(compact, a, jsontext.AllowInvalidUTF8(true))
	for decoder := jsontext.NewDecoder(compact); err == nil; {
		var token jsontext.Token
		token, err = decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		err = cmp.Or(err, e.WriteToken(token))
	}
	return err
}
