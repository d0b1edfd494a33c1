package backend

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// URIs are not renamed, because results and models refer to them. So an aggregate has to find a resource's server.

func (a *aggregate) routeResource(r *Request, uri string) (*catalog.Server, wire.Message, *wire.Error) {
	if srv := a.findResource(r, uri, func() []part { return a.listResources(r) }); srv != nil {
		return srv, r.Message, nil
	}
	code := wire.CodeUnknownResource
	if r.Revision.Stateless() {
		code = wire.CodeInvalidParams
	}
	e := wire.Errorf(code, "Resource not found")
	e.Data = jsonval.NewObject(jsonval.TextField("uri", uri))
	return nil, r.Message, e
}

// findResource returns the server that a resource belongs to, or nil. It never tries servers in turn, which would
// tell each of them what is asked of the others.
func (a *aggregate) findResource(r *Request, uri string, relist func() []part) *catalog.Server {
	if srv, score := a.bestMatch(uri); score == catalog.ExactMatch {
		return srv
	}
	candidates := relist()
	srv, score := a.bestMatch(uri)
	if name, linked := a.linkedBy.Get(uri); linked && score < catalog.ExactMatch {
		return r.Catalog().Server(name)
	}
	if srv == nil && len(candidates) == 1 && candidates[0].err == nil {
		return candidates[0].server
	}
	return srv
}

// listResources lists resources and templates again, and returns the servers that have any or did not answer.
func (a *aggregate) listResources(r *Request) []part {
	a.gatherer.gather(r, lang.TemplatesList)
	parts := a.gatherer.gather(r, lang.ResourcesList)
	return slices.DeleteFunc(parts, func(p part) bool { return p.err == nil && !p.link.Supports("resources") })
}

// bestMatch goes by the lists as they were last seen. Of servers with the same score, the first by name wins.
func (a *aggregate) bestMatch(uri string) (best *catalog.Server, bestScore int) {
	for _, l := range a.session.OpenLinks() {
		score := l.Resources.Score(uri)
		if score > bestScore || score > 0 && score == bestScore && l.Server.Name < best.Name {
			best, bestScore = l.Server, score
		}
	}
	return best, bestScore
}

// noteResourceLinks remembers the resources that a result links to, which may be in no list.
func (a *aggregate) noteResourceLinks(srv *catalog.Server, result *jsonval.Value) {
	for _, block := range result.Get("content").Children() {
		for _, uri := range []string{block.Value.Get("uri").Text(), block.Value.Get("resource").Get("uri").Text()} {
			if uri != "" && len(uri) <= session.MaxURI {
				a.linkedBy.Put(strings.Clone(uri), srv.Name)
			}
		}
	}
}
