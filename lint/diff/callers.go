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
	}
}

func (c *comparison) compareCaller(name string, callers [2]lang.Caller) {
	for _, w := range ways {
		strict, loose := callers[w.strict], callers[w.loose]
		now := map[Result]string{Wider: "now", Narrower: "no longer"}[w.direction]
		if slices.ContainsFunc(loose.KeySHA256, func(key string) bool { return !slices.Contains(strict.KeySHA256, key) }) {
			c.plain(w.direction, Caller, []string{"callers", name, "key_sha256"}, "a key %s lets caller %q in", now, name)
		}
		// A token must have every claim, so fewer claims fit more tokens.
		fewer := len(strict.Claims) == 0 || slices.ContainsFunc(keys(strict.Claims, nil), func(k string) bool { return !strict.Claims[k].Equal(loose.Claims[k]) })
		if len(loose.Claims) > 0 && fewer {
			c.plain(w.direction, Caller, []string{"callers", name, "claims"}, "some tokens %s fit the claims of caller %q", now, name)
		}
		if strict.Role != loose.Role && (strict.Role != lang.Developer || loose.Role != lang.Member) {
			c.plain(w.direction, Caller, []string{"callers", name, "role"}, "caller %q %s has the role %s", name, now, loose.Role)
		}
	}
}
