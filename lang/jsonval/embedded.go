package jsonval

import "strings"

// This file is for JSON that stands inside a longer text.

// ParsePrefix reads the JSON value that a text starts with, and returns how many bytes that took. After an error, it
// returns how far it came. It does not check that the text is UTF-8, or that keys differ.
func ParsePrefix(text string, limits Limits) (v *Value, n int, err error) {
	scratch := scratchEntries.Get().(*[pooledEntries]entry)
	defer scratchEntries.Put(scratch)
	p := newParser(text[:min(len(text), maxText)], limits, scratch[:])
	if err := p.value(0); err != nil {
		return nil, p.at, err
	}
	p.finish(0)
	return &p.document().index[0], p.at, nil
}

// Splice writes `edited`, which is the parsed value v with some values replaced. All else keeps its bytes: the white space
// between members, and the spelling of keys.
func (v *Value) Splice(b *strings.Builder, edited *Value) {
	switch {
	case edited == v || edited.Len() == 0 || edited.Len() != v.Len() || edited.Kind() != v.Kind():
		b.WriteString(edited.String())
	default:
		done := v.start
		for i, child := range v.Children() {
			b.WriteString(v.doc.text[done:child.Value.start])
			child.Value.Splice(b, edited.Child(i).Value)
			done = child.Value.end
		}
		b.WriteString(v.doc.text[done:v.end])
	}
}
