package jsonval

import (
	"os"
	"strings"
	"testing"
)

// sourceCode returns a JSON string of about 100 KB, with an escape every dozen bytes.
func sourceCode(b *testing.B) string {
	var text strings.Builder
	for _, name := range []string{"decimal", "duplicate", "edit", "encode", "jsonval_test", "parse", "string", "value"} {
		source, err := os.ReadFile(name + ".go")
		if err != nil {
			b.Fatal(err)
		}
		text.Write(source)
	}
	json := NewString(strings.Repeat(text.String(), 3)).String()
	b.SetBytes(int64(len(json)))
	return json
}

func BenchmarkParseSourceCode(b *testing.B) {
	for json := sourceCode(b); b.Loop(); {
		MustParse(json)
	}
}

func BenchmarkDecodeSourceCode(b *testing.B) {
	var buffer []byte
	for v := MustParse(sourceCode(b)); b.Loop(); {
		v.BorrowLiteral(&buffer)
	}
}
