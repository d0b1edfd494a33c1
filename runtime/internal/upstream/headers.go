package upstream

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// PersonalHeaders are those of a server's headers that have placeholders, filled in for one identity.
type PersonalHeaders map[string]string

// A HeaderError says why an identity does not fill one of a server's headers. Nothing is sent for that identity.
type HeaderError struct{ Header, Cause string }

func (e *HeaderError) Error() string {
	return fmt.Sprintf("it needs the header %s, but %s", e.Header, e.Cause)
}

// personalHeaderNames returns the sorted names of the headers that have placeholders.
func personalHeaderNames(config lang.Server) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(config.Headers)), func(name string) bool {
		return !config.ExpandsHeaders || match.Placeholders(config.Headers[name]) == nil
	})
}

// Personal reports whether the server is told who calls, and so may answer each person differently.
func (s *Server) Personal() bool { return len(s.personal) > 0 || s.hasPersonalToken() }

// HeadersFor returns the server's [PersonalHeaders], or nil if it has none.
func (s *Server) HeadersFor(id lang.Identity) (PersonalHeaders, error) {
	if len(s.personal) == 0 {
		return nil, nil
	}
	filled := PersonalHeaders{}
	for _, name := range s.personal {
		header, err := match.ParseHeader(strings.TrimSpace(s.config.Headers[name]))
		if err == nil {
			header, err = header.ExpandEnv(s.lookUpSecret)
		}
		if err != nil {
			return nil, err
		}
		value, doubt := header.Fill(id)
		if doubt != "" {
			return nil, &HeaderError{name, doubt}
		}
		filled[name] = strings.TrimSpace(value)
	}
	return filled, nil
}

// RefusesPerson reports whether err may be about whom the headers or the token name, or their absence,
// and not about the server.
func (s *Server) RefusesPerson(err error) bool {
	status, isStatus := errors.AsType[*StatusError](err)
	_, isRPCError := errors.AsType[*RPCError](err)
	_, hasNoToken := errors.AsType[*TokenError](err)
	_, isRefused := errors.AsType[*RefusedError](err)
	return s.hasPersonalToken() && (hasNoToken || isRefused) ||
		s.Personal() && (isRPCError || isStatus && status.Status/100 == 4)
}
