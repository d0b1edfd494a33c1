package budget

import "net/http"

// A Refusal says why work was not admitted, and with which HTTP status to say so.
type Refusal struct {
	Status int
	text   string
}

func (r *Refusal) Error() string { return r.text }

var (
	errOverShare = &Refusal{
		http.StatusTooManyRequests, "this caller is using its share of the gateway's memory (--max-memory); try again shortly",
	}
	errFull = &Refusal{
		http.StatusServiceUnavailable, "the gateway's memory (--max-memory) is in use; try again shortly",
	}
	ErrNeverFits = &Refusal{
		http.StatusRequestEntityTooLarge, "the message needs more memory than the gateway has for it (--max-memory)",
	}
	errBusy = &Refusal{
		http.StatusTooManyRequests, "this caller's earlier requests are still being judged; try again shortly",
	}
)
