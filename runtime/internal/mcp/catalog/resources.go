package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Resources is the resources and URI templates that a server has listed on one connection. A merged endpoint does not
// rename URIs, so it uses these to find the server for a resources/read. It is safe for concurrent use.
type Resources struct {
	mu        sync.Mutex
	uris      map[string]bool
	templates []string
}

// Store keeps the items of a resources/list or resources/templates/list. It ignores other methods. It returns
// about how many bytes it keeps.
func (r *Resources) Store(method string, items []*jsonval.Value) (size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch method {
	case lang.ResourcesList:
		r.uris = make(map[string]bool, len(items))
		for _, item := range items {
			uri := strings.Clone(item.Get("uri").Text())
			r.uris[uri], size = true, size+listItemCost+len(uri)
		}
	case lang.TemplatesList:
		r.templates = nil
		for _, item := range items {
			template := strings.Clone(item.Get("uriTemplate").Text())
			r.templates, size = append(r.templates, template), size+listItemCost+len(template)
		}
	}
	return size
}

// ExactMatch is the score of a URI that the server has listed itself. It beats every template.
const ExactMatch = 1 << 30

// Score rates how likely a URI is to be this server's: ExactMatch if it is listed, and 0 if no template fits. Otherwise
// the score grows with the length of the longest fitting template's text before its first "{".
func (r *Resources) Score(uri string) (score int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.uris[uri] || slices.Contains(r.templates, uri) {
		return ExactMatch
	}
	for _, template := range r.templates {
		if prefix, _, _ := strings.Cut(template, "{"); strings.HasPrefix(uri, prefix) {
			score = max(score, len(prefix)+1)
		}
	}
	return score
}
