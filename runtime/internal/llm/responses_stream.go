package llm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

type responsesStream struct {
	state State
	lineup
	reader   itemReader
	sequence int64 // of the next event to the client, or -1 before the first
	whole    []Call
	last     Event
}

// NewStream implements [API].
func (Responses) NewStream(request *jsonval.Value) Stream {
	return &responsesStream{lineup: lineup{field: "output_index"}, reader: newItemReader(request), sequence: -1}
}

func (s *responsesStream) State() *State { return &s.state }

func (s *responsesStream) Take(e Event) ([]Event, error) {
	if first, ok := e.Data.Get("sequence_number").Int(); ok && s.sequence < 0 {
		s.sequence = first
	}
	out, err := s.take(e)
	s.state.Waiting = len(s.waiting) > 0 || s.last.Data != nil
	return s.renumber(out), err
}

// renumber closes the gaps that waiting events leave.
func (s *responsesStream) renumber(events []Event) []Event {
	for i, e := range events {
		if s.sequence >= 0 && e.kind() != "error" {
			events[i].Data = set(e.Data, "sequence_number", jsonval.NewInt(s.sequence))
			s.sequence++
		}
	}
	return events
}

func (s *responsesStream) take(e Event) ([]Event, error) {
	kind := e.kind()
	switch {
	case e.Data == nil:
		return nil, ErrCut
	case e.Data.Get("response").Kind() == jsonval.Object && e.Data.Get("item") != nil:
		return nil, errOrder
	case e.Data.Get("response").Kind() == jsonval.Object:
		return s.snapshot(e)
	case kind == "error" || present(e.Data.Get("error")) && e.Data.Get(s.field) == nil:
		s.state.Ended, s.state.Failed = true, true
		return []Event{{e.Name, e.Data.With("item", nil)}}, nil
	}
	index, b, numbered := s.find(e)
	item := e.Data.Get("item")
	_, isCall := s.reader.call(item)
	fragment := strings.HasPrefix(kind, "response.function_call_arguments.") || strings.HasPrefix(kind, "response.custom_tool_call_input.")
	if isCall || fragment {
		if !numbered || b != nil && !b.call || b == nil && !isCall {
			return nil, errOrder
		}
	} else if !numbered {
		return []Event{e}, nil
	}
	if b == nil {
		var err error
		if b, err = s.open(index, item, isCall, item == nil || typeOf(item) == "message"); err != nil {
			return nil, err
		}
	}
	if kind == "response.output_item.done" {
		if b.call != isCall {
			return nil, errOrder
		}
		b.item, b.closed = item, true
	}
	if b.call {
		return nil, nil // the item comes whole at its end
	}
	return s.pass(b, e), nil
}

// snapshot reads an event that holds the whole response so far.
func (s *responsesStream) snapshot(e Event) ([]Event, error) {
	response, kind := e.Data.Get("response"), e.kind()
	s.state.ID, s.state.Model = cmp.Or(response.Get("id").Text(), s.state.ID), cmp.Or(response.Get("model").Text(), s.state.Model)
	if usage := response.Get("usage"); present(usage) {
		s.state.Usage, s.state.Counted = usage, true
	}
	output := response.Get("output").Elems()
	if kind != "response.completed" && kind != "response.incomplete" {
		if kind == "response.failed" {
			s.state.Ended, s.state.Failed = true, true
		}
		if rest := slices.DeleteFunc(slices.Clone(output), s.isCall); len(rest) < len(output) {
			e.Data = e.Data.WithPath(jsonval.NewArray(rest...), "response", "output")
		}
		return []Event{e}, nil
	}
	s.state.Ended, s.last = true, e
	for i, item := range output {
		b := s.blocks[int64(i)]
		if b == nil {
			var err error
			if b, err = s.open(int64(i), item, s.isCall(item), false); err != nil {
				return nil, err
			}
		}
		if b.call != s.isCall(item) {
			return nil, errOrder
		}
		// A call stays as it was when it ended, since the client gets it twice.
		if !b.call || !b.closed {
			b.item, b.closed = item, true
		}
	}
	return nil, nil
}

func (s *responsesStream) isCall(item *jsonval.Value) bool {
	_, ok := s.reader.call(item)
	return ok
}

func (s *responsesStream) Calls() (_ []Call, err error) {
	s.whole, err = s.wholeCalls(s.state.Ended, func(b *block) (Call, bool) { return s.reader.call(b.item) })
	return s.whole, err
}

func (s *responsesStream) Finish(rulings []Ruling) []Event {
	items, _ := arrange(s.whole, rulings, messageItem)
	out, last := s.release(items, itemEvents), s.last
	if len(s.whole) > 0 && last.Data.Get("response").Get("output").Len() > 0 {
		output := make([]*jsonval.Value, len(s.order))
		for i, b := range s.order {
			output[i] = b.item
		}
		last.Data = last.Data.WithPath(jsonval.NewArray(output...), "response", "output")
	}
	return s.renumber(append(out, last))
}

// itemEvents streams a whole item: a call, or the message that stands for one.
func itemEvents(item *jsonval.Value) []Event {
	empty := item
	if item.Get("status") != nil {
		empty = item.With("status", text("in_progress"))
	}
	var middle []*jsonval.Value
	event := func(kind string) *jsonval.Value { return typed("response."+kind).With("item_id", item.Get("id")) }
	switch typeOf(item) {
	case "function_call":
		empty = empty.With("arguments", text(""))
		middle = append(middle, event("function_call_arguments.delta").With("delta", item.Get("arguments")),
			event("function_call_arguments.done").With("name", item.Get("name")).With("arguments", item.Get("arguments")))
	case "custom_tool_call":
		empty = empty.With("input", text(""))
		middle = append(middle, event("custom_tool_call_input.delta").With("delta", item.Get("input")),
			event("custom_tool_call_input.done").With("input", item.Get("input")))
	case "message":
		empty = empty.With("content", jsonval.NewArray())
		part := item.Get("content").At(0)
		inPart := func(kind string) *jsonval.Value { return event(kind).With("content_index", number(0)) }
		middle = append(middle, inPart("content_part.added").With("part", part.With("text", text(""))),
			inPart("output_text.delta").With("delta", part.Get("text")).With("logprobs", jsonval.NewArray()),
			inPart("output_text.done").With("text", part.Get("text")).With("logprobs", jsonval.NewArray()),
			inPart("content_part.done").With("part", part))
	}
	events := []Event{named(typed("response.output_item.added").With("item", empty))}
	for _, data := range middle {
		events = append(events, named(data))
	}
	return append(events, named(typed("response.output_item.done").With("item", item)))
}
