package reply

import (
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A List writes the response {"KEY": [...]} one item at a time.
type List[T any] struct {
	w     http.ResponseWriter
	key   string
	begun bool
}

func NewList[T any](w http.ResponseWriter, key string) *List[T] { return &List[T]{w: w, key: key} }

func (l *List[T]) begin() {
	l.begun = true
	writeHeader(l.w, http.StatusOK)
	fmt.Fprintf(l.w, "{%q:[", l.key)
}

// Add writes an item. It fails if the client has gone.
func (l *List[T]) Add(item T) error {
	if l.begun {
		_, _ = io.WriteString(l.w, ",") // the next write reports a failure
	} else {
		l.begin()
	}
	return json.MarshalWrite(l.w, item, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// End ends the response. Given an error, it returns that if nothing is written yet. Otherwise it breaks the connection,
// so that the client cannot take a part of the list for the whole.
func (l *List[T]) End(err error) error {
	switch {
	case err != nil && l.begun:
		panic(http.ErrAbortHandler)
	case err != nil:
		return err
	case !l.begun:
		l.begin()
	}
	_, _ = io.WriteString(l.w, "]}\n") // it fails only if the client has gone
	return nil
}
