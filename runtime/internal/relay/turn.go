package relay

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/internal/llm"
	"github.com/mcpfw/mcpfw/runtime/store"
)

// A turn is what is kept of an answer whose history the provider holds, since the
// next request will have the calls' results and not the calls. It has no arguments.
type turn struct {
	Version int        `json:"version"`
	Calls   []turnCall `json:"calls"`
}

const (
	turnVersion = 1
	turnNotes   = "turn"
	turnTTL     = 24 * time.Hour
)

type turnCall struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Tool    string `json:"tool"`
	Refusal string `json:"refusal,omitempty"`
}

func (t turn) tool(callID string) string {
	for _, c := range t.Calls {
		if c.ID == callID {
			return c.Tool
		}
	}
	return ""
}

func (t turn) refused() (list []llm.Refused) {
	for _, c := range t.Calls {
		if c.Refusal != "" {
			list = append(list, llm.Refused{CallID: c.ID, Kind: c.Kind, Text: c.Refusal})
		}
	}
	return list
}

func (x *exchange) thread(answerID string) (follows, next string) {
	if threaded, ok := x.api.(llm.Threaded); ok {
		return threaded.Thread(x.request, answerID)
	}
	return "", ""
}

// recallTurn returns the answer that the request follows, if that had calls.
func (x *exchange) recallTurn() (t turn, err error) {
	follows, _ := x.thread("")
	if follows == "" {
		return turn{}, nil
	}
	note, err := x.Store.Note(x.ctx, x.base.Call.Caller, turnNotes, x.name+"/"+follows)
	if errors.Is(err, store.ErrNotFound) {
		return turn{}, nil
	}
	if err != nil || json.Unmarshal(note.Value, &t) != nil || t.Version != turnVersion {
		return turn{}, err
	}
	return t, nil
}

func (x *exchange) keepTurn(answerID string, calls []llm.Call, rulings []llm.Ruling) {
	// A conversation keeps its name, so an answer with no calls must still replace the one before.
	follows, next := x.thread(answerID)
	if next == "" || len(calls) == 0 && next != follows {
		return
	}
	t := turn{Version: turnVersion}
	for i, c := range calls {
		t.Calls = append(t.Calls, turnCall{c.ID, c.Kind, c.Tool, rulings[i].Refusal})
	}
	data, err := json.Marshal(t)
	if err == nil {
		err = x.Store.Keep(x.ctx, store.Note{
			Owner: x.base.Call.Caller, Kind: turnNotes, Key: x.name + "/" + next,
			Value: data, Expires: time.Now().Add(turnTTL),
		})
	}
	if err != nil {
		x.Log.Warn("an answer's calls are not remembered, so their results will count as an unknown tool's", "provider", x.name, "error", err)
	}
}
