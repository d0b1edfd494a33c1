package wire

import (
	"context"
	"errors"
	"io"
	"unsafe"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
)

var ErrTooLarge = errors.New("the message is larger than the limit")

// IsOverLimit reports whether a read failed on the size limit or the budget, and not because the peer broke off.
func IsOverLimit(err error) bool {
	_, refused := errors.AsType[*budget.Refusal](err)
	return refused || errors.Is(err, ErrTooLarge)
}

// An Input reads and parses one peer's messages, within limits and a caller's budget. What it returns counts against that
// budget for as long as anything refers to it. Its methods may fail with a [budget.Refusal].
type Input struct {
	MaxBytes int
	JSON     jsonval.Limits
	Account  *budget.Account
	// FromServer says that the messages belong to requests that have been admitted. A client's are new requests.
	FromServer bool
}

// includedInRequest is how much of one message's text, or of its index, the charge for an open request includes.
const includedInRequest = 4 << 10

// A step is a point at which a message needs memory.
type step int

const (
	firstText step = iota
	moreText
	index
)

func (in Input) priority(s step) budget.Priority {
	if in.FromServer {
		return [...]budget.Priority{budget.ResultStart, budget.ResultRest, budget.ResultIndex}[s]
	}
	return [...]budget.Priority{budget.Starting, budget.Running, budget.Running}[s]
}

func (in Input) reserve(ctx context.Context, bytes int, s step) (budget.Lease, error) {
	maxWait := budget.RequestWait
	if in.FromServer {
		maxWait = budget.ResultWait
	}
	return in.Account.Requests().Reserve(ctx, bytes, in.priority(s), maxWait)
}

// textCost counts a client's text twice, since the copy that goes to the server lasts as long as the request.
func (in Input) textCost(length int) int {
	if in.FromServer {
		return length
	}
	return 2 * length
}

// ReadAll reads r to its end. `length` is the announced length, such as Content-Length, or negative if there is none. With
// an error it returns what it has read. For a client's message that it does not take, the error is a [SkippedError].
func (in Input) ReadAll(ctx context.Context, r io.Reader, length int64) ([]byte, error) {
	data, err := in.readAll(ctx, r, length)
	if !in.FromServer && IsOverLimit(err) {
		err = &SkippedError{Envelope: ReadEnvelope(data, r), Err: err}
		// Many clients cannot read a refusal until they have sent the whole request.
		_, _ = io.CopyN(io.Discard, r, int64(in.MaxBytes))
	}
	return data, err
}

func (in Input) readAll(ctx context.Context, r io.Reader, length int64) ([]byte, error) {
	switch {
	case length > int64(in.MaxBytes):
		return nil, ErrTooLarge
	case length < 0:
		return in.readUnannounced(ctx, r)
	}
	var lease budget.Lease
	if length > includedInRequest {
		var err error
		lease, err = in.reserve(ctx, in.textCost(int(length)), firstText)
		if err != nil {
			return nil, err
		}
	}
	data := make([]byte, length)
	budget.Tie(unsafe.SliceData(data), lease)
	n, err := io.ReadFull(r, data)
	return data[:n], err
}

func (in Input) readUnannounced(ctx context.Context, r io.Reader) ([]byte, error) {
	b := buffer{in: in, ctx: ctx, limit: in.MaxBytes + 1}
	defer b.discard()
	for {
		err := b.makeRoom(1)
		if err == nil {
			var n int
			n, err = r.Read(b.data[len(b.data):min(cap(b.data), b.paid)])
			b.data = b.data[:len(b.data)+n]
		}
		switch {
		case len(b.data) > in.MaxBytes:
			return b.take(0), ErrTooLarge
		case errors.Is(err, io.EOF):
			return b.take(0), nil
		case err != nil:
			return b.take(0), err
		}
	}
}

// ParseJSON parses data in the caller's turn. The result refers to data, which must not change afterwards.
func (in Input) ParseJSON(ctx context.Context, data []byte) (*jsonval.Value, error) {
	return in.parse(ctx, asString(data), func(*jsonval.Value) error { return nil })
}

func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// parse also runs a check on the value in the same turn.
func (in Input) parse(ctx context.Context, text string, check func(*jsonval.Value) error) (*jsonval.Value, error) {
	var lease budget.Lease
	// Only parsing tells the size of the index. If that does not fit, the index is dropped for the time of the wait.
	for reserved := false; ; reserved = true {
		v, size, err := in.parseInTurn(ctx, text, check)
		if err != nil || size <= includedInRequest {
			lease.Release()
			return v, err
		}
		if !reserved {
			lease, err = in.Account.Requests().TryReserve(size, in.priority(index))
		}
		if err == nil {
			budget.Tie(v, lease)
			return v, nil
		}
		lease, err = in.reserve(ctx, size, index)
		if err != nil {
			return nil, err
		}
	}
}

func (in Input) parseInTurn(
	ctx context.Context, text string, check func(*jsonval.Value) error,
) (v *jsonval.Value, footprint int, err error) {
	var turn budget.Turn
	if in.FromServer {
		turn = in.Account.Judge(len(text))
	} else {
		turn, err = in.Account.JudgeNew(ctx, len(text))
	}
	if err != nil {
		return nil, 0, err
	}
	defer turn.End()
	v, err = jsonval.ParseString(text, in.JSON)
	if err == nil {
		err = check(v)
	}
	return v, v.Footprint(), err
}
