package api

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/link"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// subjectFor returns whose sign-ins a request is about. Only a developer may name another, or get "" for everyone.
func subjectFor(r *http.Request, named string) (string, error) {
	switch id := auth.From(r.Context()); {
	case id.Has(lang.Developer):
		return named, nil
	case id.Subject == "":
		return "", reply.Errorf(http.StatusForbidden, "this caller has no subject, and so no sign-ins")
	case named != "" && named != id.Subject:
		return "", reply.Errorf(http.StatusForbidden, "another subject's sign-ins need the developer role")
	default:
		return id.Subject, nil
	}
}

func (a *API) signIns(r *http.Request) (link.Page, error) {
	query, err := readParams(r, "subject", "server", "limit", "cursor")
	if err != nil {
		return link.Page{}, err
	}
	f := link.Filter{Server: query.Get("server"), Cursor: query.Get("cursor")}
	f.Limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	if err != nil || f.Limit < 1 || f.Limit > link.MaxLimit {
		return link.Page{}, badRequestf("limit is not a number from 1 to %d", link.MaxLimit)
	}
	f.Subject, err = subjectFor(r, query.Get("subject"))
	if err != nil {
		return link.Page{}, err
	}
	return a.SignIns.List(r.Context(), f)
}

func (a *API) signOut(r *http.Request) ([]link.Removal, error) {
	query, err := readParams(r, "subject", "server")
	if err != nil {
		return nil, err
	}
	// An unset variable in a script must not widen what is removed.
	if len(query["subject"]) != 1 || query.Get("subject") == "" ||
		len(query["server"]) > 1 || query.Has("server") && query.Get("server") == "" {
		return nil, badRequestf("name one `subject`, and one `server` unless all of the subject's sign-ins are to end")
	}
	subject, err := subjectFor(r, query.Get("subject"))
	if err != nil {
		return nil, err
	}
	return a.SignIns.Remove(r.Context(), subject, query.Get("server"), auth.From(r.Context()).Approver())
}
