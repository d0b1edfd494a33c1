package llm

import (
	"cmp"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

type messagesStream struct {
	state State
	lineup
	whole []Call
	tail  []Event
}

// NewStream implements [API].
func (Messages) NewStream(*jsonval.Value) Stream {
	return &messagesStream{lineup: lineup{field: "index"}}
}

func (s *messagesStream) State() *State { return &s.state }

func (s *messagesStream) Take(e Event) ([]Event, error) {
	out, err := s.take(e)
	s.state.Waiting = len(s.waiting)+len(s.tail) > 0
	return out, err
}

func (s *messagesStream) take(e Event) ([]Event, error) {
	switch e.kind() {
	case "error":
		s.state.Ended, s.state.Failed = true, true
		return []Event{e}, nil
	case "message_start":
		return s.start(e)
	case "message_delta":
		// Its counts are totals, and those that it leaves out stand.
		for _, key := range [...]string{"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens", "iterations"} {
			if v := e.Data.Get("usage").Get(key); present(v) {
				s.state.Usage, s.state.Counted = s.state.Usage.With(key, v), true
			}
		}
		s.tail = append(s.tail, e)
		return nil, nil
	case "message_stop":
		s.state.Ended, s.state.Counted, s.tail = true, s.state.Usage != nil, append(s.tail, e)
		return nil, nil
	}
	index, b, numbered := s.find(e)
	switch kind := e.kind(); {
	case !numbered && (kind == "content_block_start" || kind == "content_block_delta"):
		return nil, errOrder
	case !numbered:
		return []Event{e}, nil
	case kind == "content_block_start":
		item := e.Data.Get("content_block")
		if typeOf(item) == "fallback" {
			s.state.Model = cmp.Or(item.Get("to").Get("model").Text(), s.state.Model)
		}
		_, isCall := blockCall(item)
		var err error
		if b, err = s.open(index, item, isCall, typeOf(item) == "text"); err != nil {
			return nil, err
		}
	case b == nil || b.closed:
		return nil, errOrder
	case kind == "content_block_stop":
		b.closed = true
	case b.call:
		b.input = append(b.input, e.Data.Get("delta").Get("partial_json").Text()...)
	}
	if b.call {
		return nil, nil
	}
	return s.pass(b, e), nil
}

// start reads message_start. It may hold whole blocks, which then become events like any others.
func (s *messagesStream) start(e Event) ([]Event, error) {
	if len(s.blocks) > 0 {
		return nil, errOrder
	}
	message := e.Data.Get("message")
	s.state.ID, s.state.Model, s.state.Usage = message.Get("id").Text(), message.Get("model").Text(), message.Get("usage")
	if message.Get("content").Len() == 0 {
		return []Event{e}, nil
	}
	out := []Event{{e.Name, e.Data.With("message", message.With("content", jsonval.NewArray()).With("stop_reason", jsonval.NewNull()))}}
	for i, item := range message.Get("content").Elems() {
		for _, data := range []*jsonval.Value{typed("content_block_start").With("content_block", item), typed("content_block_stop")} {
			events, err := s.take(named(data.With("index", number(i))))
			if err != nil {
				return nil, err
			}
			out = append(out, events...)
		}
	}
	if reason := message.Get("stop_reason"); present(reason) {
		s.tail = append(s.tail, named(typed("message_delta").WithPath(reason, "delta", "stop_reason").With("usage", s.state.Usage)))
	}
	return out, nil
}

func (s *messagesStream) Calls() (_ []Call, err error) {
	s.whole, err = s.wholeCalls(s.state.Ended, func(b *block) (Call, bool) {
		if len(b.input) > 0 {
			return blockCall(b.item.With("input", text(string(b.input))))
		}
		return blockCall(b.item)
	})
	return s.whole, err
}

func (s *messagesStream) Finish(rulings []Ruling) []Event {
	items, passed := arrange(s.whole, rulings, textBlock)
	out := s.release(items, blockEvents)
	for _, e := range s.tail {
		if len(s.whole) > 0 {
			e.Data = set(e.Data, "delta", mendStop(e.Data.Get("delta"), passed))
		}
		out = append(out, e)
	}
	return out
}

// blockEvents streams a whole block of text, or a call.
func blockEvents(item *jsonval.Value) []Event {
	empty, delta := item.With("text", text("")), typed("text_delta").With("text", item.Get("text"))
	if input := item.Get("input"); typeOf(item) == "tool_use" {
		spelled := input.Text()
		if input.Kind() > jsonval.String {
			spelled = input.String()
		}
		empty, delta = item.With("input", jsonval.NewObject()), typed("input_json_delta").With("partial_json", text(cmp.Or(spelled, "{}")))
	}
	return []Event{
		named(typed("content_block_start").With("content_block", empty)),
		named(typed("content_block_delta").With("delta", delta)),
		named(typed("content_block_stop")),
	}
}
