package diff

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

func (c *comparison) compareProviders() {
	for _, name := range sortedKeys(c.docs[before].Providers, c.docs[after].Providers) {
		old, was := c.docs[before].Providers[name]
		new, is := c.docs[after].Providers[name]
		source := []string{"providers", name}
		switch {
		case !was:
			c.addChange(Wider, Provider, source, "provider %q can now be reached", name)
		case !is:
			c.addChange(Narrower, Provider, source, "provider %q can no longer be reached", name)
		default:
			if fields := prover.OpaqueDifferences(old, new); fields != nil {
				c.addUndecided(Provider, source, "provider %q has another %s, so requests may go elsewhere",
					name, quoteNames(fields))
			}
			if !prover.SameJSON(old.Prices, new.Prices) && hasCaps(c.docs[after]) {
				c.comparePrices(name, [2][]lang.Price{old.Prices, new.Prices})
			}
		}
	}
}

func isCap(r lang.Rule) bool { return r.Cap != nil }

func hasCaps(doc *lang.Document) bool {
	for _, p := range doc.Policies {
		if !p.Disabled && slices.ContainsFunc(slices.Concat(p.Rules, p.Guards), isCap) {
			return true
		}
	}
	return false
}

// A priceTier is a set of LLMs with the same price: the LLMs for which one entry of `prices` is the first match, or the
// LLMs that no entry matches.
type priceTier struct {
	included, excluded []*regular.Language // an LLM's name is in every included language, and in no excluded one
	prices             []lang.Price        // one entry; for an unlisted LLM, all entries, and the highest price counts
}

func priceTiers(prices []lang.Price) (all []priceTier) {
	var earlier []*regular.Language
	for i, price := range prices {
		models := globLanguage(price.Model)
		all = append(all, priceTier{[]*regular.Language{models}, slices.Clip(earlier), prices[i : i+1]})
		earlier = append(earlier, models)
	}
	return append(all, priceTier{nil, earlier, prices})
}

// costsAtLeast reports whether every response costs at least as much in this tier as in the other tier.
func (t priceTier) costsAtLeast(other priceTier) bool {
	rates := func(p lang.Price) []lang.Amount {
		return []lang.Amount{p.Input, p.Output, *cmp.Or(p.CacheRead, &p.Input), *cmp.Or(p.CacheWrite, &p.Input)}
	}
	return !slices.ContainsFunc(other.prices, func(theirs lang.Price) bool {
		return !slices.ContainsFunc(append(slices.Clip(t.prices), lang.Price{}), func(own lang.Price) bool {
			return slices.EqualFunc(rates(own), rates(theirs), func(a, b lang.Amount) bool { return a.Cmp(b) >= 0 })
		})
	})
}

// mayBeCheaper reports whether some LLM may cost less in the loose list of prices than in the strict one.
func mayBeCheaper(strict, loose []lang.Price) bool {
	looseTiers := priceTiers(loose)
	for _, a := range priceTiers(strict) {
		for _, b := range looseTiers {
			if b.costsAtLeast(a) {
				continue
			}
			_, answer := regular.Find(slices.Concat(a.included, b.included), slices.Concat(a.excluded, b.excluded))
			if answer != regular.Empty {
				return true
			}
		}
	}
	return false
}

// comparePrices counts a lower price as wider, because a cap then allows more tokens.
func (c *comparison) comparePrices(name string, prices [2][]lang.Price) {
	for _, d := range directions {
		if mayBeCheaper(prices[d.strict], prices[d.loose]) {
			c.addChange(d.result, Provider, []string{"providers", name, "prices"},
				"some tokens of provider %q now count %s towards a cap", name, d.pick("less", "more"))
		}
	}
}
