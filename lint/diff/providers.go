package diff

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

func (c *comparison) compareProviders() {
	for _, name := range keys(c.docs[before].Providers, c.docs[after].Providers) {
		old, was := c.docs[before].Providers[name]
		new, is := c.docs[after].Providers[name]
		source := []string{"providers", name}
		switch {
		case !was:
			c.plain(Wider, Provider, source, "provider %q can now be reached", name)
		case !is:
			c.plain(Narrower, Provider, source, "provider %q can no longer be reached", name)
		default:
			if fields := prover.OpaqueDifferences(old, new); fields != nil {
				c.undecided(Provider, source, "provider %q has another %s, so requests may go elsewhere", name, quoted(fields))
			}
			if !prover.SameJSON(old.Prices, new.Prices) && hasCaps(c.docs[after]) {
				c.comparePrices(name, [2][]lang.Price{old.Prices, new.Prices})
			}
		}
	}
}

func hasCaps(doc *lang.Document) bool {
	for _, p := range doc.Policies {
		if !p.Disabled && slices.ContainsFunc(slices.Concat(p.Rules, p.Guards), func(r lang.Rule) bool { return r.Cap != nil }) {
			return true
		}
	}
	return false
}

// tariff is the models that one entry of `prices` is the first to fit, or that none does.
type tariff struct {
	in, out []*regular.Language
	prices  []lang.Price // of which the dearest counts
}

func tariffs(prices []lang.Price) (all []tariff) {
	var earlier []*regular.Language
	for i, price := range prices {
		models := globLanguage(price.Model)
		all = append(all, tariff{[]*regular.Language{models}, slices.Clip(earlier), prices[i : i+1]})
		earlier = append(earlier, models)
	}
	return append(all, tariff{nil, earlier, prices})
}

// covers reports whether no answer costs less under t than under other.
func (t tariff) covers(other tariff) bool {
	rates := func(p lang.Price) []lang.Amount {
		return []lang.Amount{p.Input, p.Output, *cmp.Or(p.CacheRead, &p.Input), *cmp.Or(p.CacheWrite, &p.Input)}
	}
	return !slices.ContainsFunc(other.prices, func(theirs lang.Price) bool {
		return !slices.ContainsFunc(append(slices.Clip(t.prices), lang.Price{}), func(own lang.Price) bool {
			return slices.EqualFunc(rates(own), rates(theirs), func(a, b lang.Amount) bool { return a.Cmp(b) >= 0 })
		})
	})
}

// comparePrices counts a lower price as wider: more fits under a cap.
func (c *comparison) comparePrices(name string, prices [2][]lang.Price) {
	for _, w := range ways {
		loose := tariffs(prices[w.loose])
		if slices.ContainsFunc(tariffs(prices[w.strict]), func(dear tariff) bool {
			return slices.ContainsFunc(loose, func(cheap tariff) bool {
				if cheap.covers(dear) {
					return false
				}
				_, answer := regular.Find(slices.Concat(dear.in, cheap.in), slices.Concat(dear.out, cheap.out))
				return answer != regular.Empty
			})
		}) {
			c.plain(w.direction, Provider, []string{"providers", name, "prices"}, "some tokens of provider %q now count %s towards a cap",
				name, map[Result]string{Wider: "less", Narrower: "more"}[w.direction])
		}
	}
}
