package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// With `egress.links`, the values of a source are the links inside its texts. Such a source shares no atom with the texts
// themselves, and proofs treat each link as a destination. This file has what it takes to build such texts.

// hintLink makes an atom that says "there is a link" buildable, as a link to any host.
func (th *Theory) hintLink(a *atom) {
	hint := a.predicate
	hint.property, hint.test = mayPass, th.hostTest([]string{"*"}, nil, true)
	a.hint = &hint
}

func (t *valueTest) readsLinks() bool { return t != nil && t.egress.Links }

// linkSamples returns texts that tell a link from a URL: one with words around it, and one with a second link.
func linkSamples(constraints []constraint, samples []*jsonval.Value) (all []*jsonval.Value) {
	const maxURLs = 6
	if !slices.ContainsFunc(constraints, func(c constraint) bool { return c.test.readsLinks() }) {
		return nil
	}
	var urls []string
	for _, v := range slices.Concat(samples[:min(len(samples), maxURLs)], unrelatedValues[2:3]) {
		urls = append(urls, v.Text())
	}
	for _, hosts := range exceptedHosts(constraints) {
		urls = append(urls, hosts.Text())
	}
	urls = urls[:min(len(urls), 2*maxURLs)]
	for _, first := range urls {
		all = append(all, jsonval.NewString("see "+first))
	}
	for _, first := range urls {
		for _, second := range urls {
			all = append(all, jsonval.NewString(first+"?next="+second))
		}
	}
	return append(all, jsonval.NewString("no link"))
}
