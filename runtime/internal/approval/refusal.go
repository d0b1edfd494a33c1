package approval

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

const (
	badRequest = http.StatusBadRequest
	unsigned   = http.StatusUnauthorized
	forbidden  = http.StatusForbidden
	conflict   = http.StatusConflict
)

// A refusal is the asker's fault.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

// Status returns the HTTP status that fits an error of this package.
func Status(err error) int {
	r, refused := errors.AsType[refusal](err)
	switch {
	case refused:
		return r.status
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, store.ErrQuota):
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}
