package llm

import "github.com/mcpfw/mcpfw/lang/jsonval"

// A reorderBuffer buffers a response's call blocks, and renumbers all blocks in the order in which the client gets
// them. Text may overtake a buffered call. Any other block is buffered behind it, and so is everything after that.
type reorderBuffer struct {
	indexKey  string // the member of an event that has its block's index
	blocks    map[int64]*block
	delivered []*block // in the client's order
	buffered  []*block
	bufferAll bool // a block that is not a call is buffered
	numCalls  int
}

type block struct {
	isCall      bool
	clientIndex int // -1 while the block is buffered
	events      []Event
	item        *jsonval.Value
	closed      bool
	args        []byte // the fragments of its arguments
}

// maxBlocks bounds the blocks of one response.
const maxBlocks = 100_000

func (r *reorderBuffer) find(e Event) (index int64, b *block, numbered bool) {
	index, numbered = e.Data.Get(r.indexKey).Int()
	return index, r.blocks[index], numbered
}

func (r *reorderBuffer) open(index int64, item *jsonval.Value, isCall, isText bool) (*block, error) {
	if r.blocks[index] != nil || len(r.blocks) == maxBlocks {
		return nil, errInconsistent
	}
	b := &block{isCall: isCall, clientIndex: -1, item: item}
	r.blocks[index] = b
	if isCall {
		r.numCalls++
	}
	if r.numCalls > MaxCalls {
		return nil, ErrTooManyCalls
	}
	if isCall || r.bufferAll || len(r.buffered) > 0 && !isText {
		r.buffered, r.bufferAll = append(r.buffered, b), r.bufferAll || !isCall
	} else {
		r.assignIndex(b)
	}
	return b, nil
}

func (r *reorderBuffer) assignIndex(b *block) {
	b.clientIndex, r.delivered = len(r.delivered), append(r.delivered, b)
}

// forward returns an event with its block's index for the client, or buffers it if the block is buffered.
func (r *reorderBuffer) forward(b *block, e Event) []Event {
	if b.clientIndex < 0 {
		b.events = append(b.events, e)
		return nil
	}
	return []Event{{e.Name, set(e.Data, r.indexKey, number(b.clientIndex))}}
}

// flush returns the events of all buffered blocks, with the calls replaced by items.
func (r *reorderBuffer) flush(items []*jsonval.Value, write func(item *jsonval.Value) []Event) (out []Event) {
	for _, b := range r.buffered {
		r.assignIndex(b)
		if b.isCall {
			b.item, items = items[0], items[1:]
			b.events = write(b.item)
		}
		for _, e := range b.events {
			out = append(out, r.forward(b, e)...)
		}
	}
	return out
}

// completeCalls reads the buffered calls. It fails if the stream or one of the calls has not ended.
func (r *reorderBuffer) completeCalls(ended bool, read func(*block) (Call, bool)) (calls []Call, err error) {
	for _, b := range r.buffered {
		if b.isCall {
			c, ok := read(b)
			calls, ended = append(calls, c), ended && ok && b.closed
		}
	}
	if !ended {
		return nil, ErrIncomplete
	}
	return calls, nil
}
