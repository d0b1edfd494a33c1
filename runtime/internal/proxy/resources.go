package proxy

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A resourceIndex is what a server has listed. URIs are not renamed on a merged endpoint, since
// results and models refer to them, so this is how a read finds its server.
type resourceIndex struct {
	uris      map[string]bool
	templates []string
}

func (l *link) index(method string, items []*jsonval.Value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch method {
	case wire.ResourcesList:
		l.resources.uris = make(map[string]bool, len(items))
		for _, item := range items {
			l.resources.uris[strings.Clone(item.Get("uri").Text())] = true
		}
	case wire.TemplatesList:
		l.resources.templates = nil
		for _, item := range items {
			l.resources.templates = append(l.resources.templates, strings.Clone(item.Get("uriTemplate").Text()))
		}
	}
}

// listed is the fit of a URI that a server has named itself. No template's prefix is this long.
const listed = 1 << 30

// fit says how surely a URI is this server's: by name, or by so many bytes of a template.
func (l *link) fit(uri string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.resources.uris[uri] {
		return listed
	}
	best := 0
	for _, template := range l.resources.templates {
		if template == uri {
			return listed
		}
		if prefix, _, _ := strings.Cut(template, "{"); strings.HasPrefix(uri, prefix) {
			best = max(best, len(prefix)+1)
		}
	}
	return best
}

// noteLinks remembers the resources that a result points to, which need be in no list.
func (s *session) noteLinks(srv *server, result *jsonval.Value) {
	for _, block := range result.Get("content").Children() {
		for _, uri := range []string{block.Value.Get("uri").Text(), block.Value.Get("resource").Get("uri").Text()} {
			if uri != "" && len(uri) <= maxURI {
				s.homes.put(strings.Clone(uri), srv.name)
			}
		}
	}
}

// listResources renews the indexes, and returns the servers that have resources or did not answer.
func (r *request) listResources() []part {
	r.gather(wire.TemplatesList)
	return slices.DeleteFunc(r.gather(wire.ResourcesList), func(p part) bool { return p.err == nil && !p.link.can("resources") })
}

// home returns the server that a resource belongs to, or nil. Servers are never tried in turn: that
// would tell each what is asked of the others.
func (r *request) home(uri string, list func() []part) *server {
	if srv, fit := r.bestFit(uri); fit == listed {
		return srv
	}
	parts := list()
	srv, fit := r.bestFit(uri)
	if name, linked := r.session.homes.get(uri); linked && fit < listed {
		return r.config.servers[name]
	}
	if srv == nil && len(parts) == 1 && parts[0].err == nil {
		return parts[0].server // no other has resources
	}
	return srv
}

// bestFit goes by the lists as last seen. Of servers that fit equally well, the first by name wins.
func (r *request) bestFit(uri string) (best *server, bestFit int) {
	for _, l := range r.session.openLinks() {
		if fit := l.fit(uri); fit > bestFit || fit > 0 && fit == bestFit && l.server.name < best.name {
			best, bestFit = l.server, fit
		}
	}
	return best, bestFit
}

// routeResource is home that finishes the request if the resource has none.
func (r *request) routeResource(uri string) *server {
	srv := r.home(uri, r.listResources)
	if srv == nil {
		e := wire.Errorf(wire.CodeInvalidParams, "Resource not found")
		if !r.revision.Stateless() {
			e = wire.Errorf(wire.CodeUnknownResource, "Resource not found")
		}
		e.Data = jsonval.NewObject(wire.Text("uri", uri))
		r.reject(e)
	}
	return srv
}
