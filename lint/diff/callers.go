package diff

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// compareCallers compares who gets in. What their policies let them do is compared with the calls.
func (c *comparison) compareCallers() {
	wasOpen, isOpen := len(c.docs[before].Agents()) == 0, len(c.docs[after].Agents()) == 0
	switch {
	case isOpen && !wasOpen:
		c.plain(Wider, Caller, []string{"callers"}, "no agent is among the callers any more, so agents need no key")
	case wasOpen && !isOpen:
		c.plain(Narrower, Caller, []string{"callers"}, "agents now need a key")
	}
	for _, name := range keys(c.docs[before].Callers, c.docs[after].Callers) {
		old, was := c.docs[before].Callers[name]
		new, is := c.docs[after].Callers[name]
		source := []string{"callers", name}
		switch {
		case !was:
			c.plain(Wider, Caller, source, "caller %q is new, with the role %s", name, new.Role)
		case !is:
			c.plain(Narrower, Caller, source, "caller %q is gone", name)
		default:
			c.compareCaller(name, [2]lang.Caller{old, new})
		}
		if was && fitsMore(old, new) {
			c.findHeirs(name, old)
		}
	}
}

func (c *comparison) compareCaller(name string, callers [2]lang.Caller) {
	for _, w := range ways {
		strict, loose := callers[w.strict], callers[w.loose]
		now := map[Result]string{Wider: "now", Narrower: "no longer"}[w.direction]
		if slices.ContainsFunc(loose.KeySHA256, func(key string) bool { return !slices.Contains(strict.KeySHA256, key) }) {
			c.plain(w.direction, Caller, []string{"callers", name, "key_sha256"}, "a key %s lets caller %q in", now, name)
		}
		for _, other := range loose.YieldsTo {
			if winner, known := c.docs[w.strict].Callers[other]; known && !slices.Contains(strict.YieldsTo, other) && strict.SharesTokens(winner) {
				c.plain(w.direction, Caller, []string{"callers", name}, "a token that fits both %q and %q is %s taken for the second", name, other, now)
			}
		}
		if fitsMore(loose, strict) {
			c.plain(w.direction, Caller, []string{"callers", name, "claims"}, "some tokens %s fit the claims of caller %q", now, name)
		}
		if strict.Role != loose.Role && (strict.Role != lang.Developer || loose.Role != lang.Member) {
			c.plain(w.direction, Caller, []string{"callers", name, "role"}, "caller %q %s has the role %s", name, now, loose.Role)
		}
	}
}

// fitsMore reports whether some token may fit a and not b. A token must have every claim, so fewer claims fit more tokens.
func fitsMore(a, b lang.Caller) bool {
	return len(a.Claims) > 0 && (len(b.Claims) == 0 || slices.ContainsFunc(keys(b.Claims, nil), func(k string) bool { return !b.Claims[k].Equal(a.Claims[k]) }))
}

// findHeirs doubts a change by which a caller loses tokens. One that fits two callers is refused, so it may now get in as the other.
func (c *comparison) findHeirs(name string, old lang.Caller) {
	var heirs []string
	for _, other := range keys(c.docs[before].Callers, nil) {
		if other != name && !slices.Contains(old.YieldsTo, other) && old.SharesTokens(c.docs[after].Callers[other]) {
			heirs = append(heirs, other)
		}
	}
	if heirs != nil {
		c.undecided(Caller, []string{"callers", heirs[0]}, "a token that no longer fits caller %q gets in as another if it has the claims of %s too: see that none has", name, quoted(heirs))
	}
}
