package llm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

type chatStream struct {
	state   State
	choices map[int64]*chatChoice
	calls   int
	// envelope is a chunk without its choices, for those that are written here.
	envelope *jsonval.Value
	tail     []Event
}

type chatChoice struct {
	calls    []*chatDraft
	byIndex  map[int64]*chatDraft
	function *chatDraft
	spoke    bool
	finished bool
	whole    []Call
}

// NewStream implements [API].
func (Chat) NewStream(*jsonval.Value) Stream { return &chatStream{choices: map[int64]*chatChoice{}} }

func (s *chatStream) State() *State { return &s.state }

func (s *chatStream) Take(e Event) ([]Event, error) {
	chunk := e.Data
	if chunk == nil {
		s.state.Ended, s.state.Waiting, s.tail = true, true, append(s.tail, e)
		return nil, nil
	}
	if present(chunk.Get("error")) {
		s.state.Ended, s.state.Failed = true, true
		return []Event{{e.Name, chunk.With("choices", nil)}}, nil
	}
	s.state.ID, s.state.Model = cmp.Or(chunk.Get("id").Text(), s.state.ID), cmp.Or(chunk.Get("model").Text(), s.state.Model)
	if usage := chunk.Get("usage"); present(usage) {
		s.state.Usage, s.state.Counted = usage, true
	}
	choices := chunk.Get("choices").Elems()
	var now, later []*jsonval.Value
	for _, choice := range choices {
		rest, finish, err := s.split(choice)
		if err != nil {
			return nil, err
		}
		if rest != nil {
			now = append(now, rest)
		}
		if finish != nil {
			later = append(later, finish)
		}
	}
	switch {
	case len(choices) == 0 && s.calls > 0:
		s.tail = append(s.tail, e)
		return nil, nil
	case later == nil && slices.Equal(now, choices):
		return []Event{e}, nil
	case later != nil:
		s.tail = append(s.tail, Event{e.Name, chunk.With("choices", jsonval.NewArray(later...))})
	}
	// Clients add up usage, so it must not go out twice.
	if s.envelope = chunk.With("usage", nil); now == nil {
		return nil, nil
	}
	return []Event{{e.Name, s.envelope.With("choices", jsonval.NewArray(now...))}}, nil
}

// split keeps a choice's fragments of calls, and returns what may go now and what must follow the calls.
func (s *chatStream) split(choice *jsonval.Value) (rest, finish *jsonval.Value, err error) {
	index, delta := count(choice.Get("index")), choice.Get("delta")
	c := s.choices[index]
	if c == nil {
		if len(s.choices) == maxBlocks {
			return nil, nil, errOrder
		}
		c = &chatChoice{byIndex: map[int64]*chatDraft{}}
		s.choices[index] = c
	}
	fragments, function := delta.Get("tool_calls").Children(), delta.Get(functionCall)
	for _, m := range fragments {
		if err := s.draft(c, m.Value).add(m.Value.With("index", nil)); err != nil {
			return nil, nil, err
		}
	}
	if present(function) {
		if c.function == nil {
			c.function, s.calls = new(chatDraft), s.calls+1
		}
		if err := c.function.add(jsonval.NewObject(jsonval.Field("function", function))); err != nil {
			return nil, nil, err
		}
	}
	if s.calls > MaxCalls {
		return nil, nil, ErrTooManyCalls
	}
	ends := choice.Get("finish_reason").Text() != ""
	c.spoke, c.finished = c.spoke || delta.Get("content").Text() != "", c.finished || ends
	// Some servers repeat the whole message in each chunk.
	if messageCalls(choice.Get("message")) != nil {
		choice = choice.With("message", nil)
	}
	if len(fragments) == 0 && !present(function) && (!ends || c.calls == nil && c.function == nil) {
		return choice, nil, nil
	}
	s.state.Waiting = true
	choice, delta = choice.With("logprobs", nil), delta.With("tool_calls", nil).With(functionCall, nil)
	if ends {
		finish = choice.With("delta", jsonval.NewObject())
	}
	if slices.ContainsFunc(delta.Members(), func(m jsonval.Member) bool { return m.Value.Text() != "" || m.Value.Len() > 0 }) {
		rest = choice.With("delta", delta).With("finish_reason", jsonval.NewNull())
	}
	return rest, finish, nil
}

// draft returns the call that a fragment belongs to. Some servers give no index, or the same one to every call.
func (s *chatStream) draft(c *chatChoice, fragment *jsonval.Value) *chatDraft {
	index, id := count(fragment.Get("index")), fragment.Get("id").Text()
	d := c.byIndex[index]
	if d == nil || id != "" && d.item.Get("id").Text() != "" && id != d.item.Get("id").Text() {
		d = new(chatDraft)
		c.byIndex[index], c.calls, s.calls = d, append(c.calls, d), s.calls+1
	}
	return d
}

func (s *chatStream) indexes() []int64 { return slices.Sorted(maps.Keys(s.choices)) }

func (s *chatStream) Calls() (calls []Call, err error) {
	if !s.state.Ended && len(s.choices) == 0 {
		return nil, ErrCut
	}
	for _, index := range s.indexes() {
		c := s.choices[index]
		var items []*jsonval.Value
		for _, d := range c.calls {
			items = append(items, d.whole())
		}
		message := jsonval.NewObject(jsonval.Field("tool_calls", jsonval.NewArray(items...)))
		if c.function != nil {
			message = message.With(functionCall, c.function.whole().Get("function"))
		}
		c.whole = messageCalls(message)
		if !c.finished && (c.whole != nil || !s.state.Ended) {
			return nil, ErrCut
		}
		calls = append(calls, c.whole...)
	}
	return calls, nil
}

func (s *chatStream) Finish(rulings []Ruling) (out []Event) {
	outcomes := map[int64]settled{}
	for _, index := range s.indexes() {
		c := s.choices[index]
		write := func(key string, v *jsonval.Value) {
			choice := jsonval.NewObject(jsonval.Field("index", jsonval.NewInt(index)),
				jsonval.Field("delta", jsonval.NewObject(jsonval.Field(key, v))), jsonval.Field("finish_reason", jsonval.NewNull()))
			out = append(out, Event{Data: s.envelope.With("choices", jsonval.NewArray(choice))})
		}
		left := settle(c.whole, rulings)
		outcomes[index], rulings = left, rulings[len(c.whole):]
		if left.refusals != "" && c.spoke {
			write("content", text(paragraph+left.refusals))
		} else if left.refusals != "" {
			write("content", text(left.refusals))
		}
		for i, item := range left.toolCalls {
			write("tool_calls", jsonval.NewArray(item.With("index", number(i))))
		}
		if left.function != nil {
			write(functionCall, left.function)
		}
	}
	for _, e := range s.tail {
		out = append(out, Event{e.Name, mapList(e.Data, "choices", func(_ int, choice *jsonval.Value) *jsonval.Value {
			return outcomes[count(choice.Get("index"))].mend(choice)
		})})
	}
	return out
}
