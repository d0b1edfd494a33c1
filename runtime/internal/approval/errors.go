package approval

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// A requestError is an error that the client caused.
type requestError struct {
	status  int
	message string
}

func (e requestError) Error() string { return e.message }

func errorf(status int, format string, args ...any) error {
	return requestError{status, fmt.Sprintf(format, args...)}
}

// Status returns the HTTP status for an error of this package.
func Status(err error) int {
	switch e, ok := errors.AsType[requestError](err); {
	case ok:
		return e.status
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, store.ErrQuota):
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}
