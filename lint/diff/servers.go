package diff

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

func (c *comparison) compareServers() {
	for _, name := range sortedKeys(c.docs[before].Servers, c.docs[after].Servers) {
		old, wasThere := c.docs[before].Servers[name]
		new, isThere := c.docs[after].Servers[name]
		source := []string{"servers", name}
		switch was, is := wasThere && !old.Disabled, isThere && !new.Disabled; {
		case is && !was:
			c.addChange(Wider, Server, source, "server %q can now be reached", name)
		case was && !is:
			c.addChange(Narrower, Server, source, "server %q can no longer be reached", name)
		case is:
			c.compareServer(name, old, new)
		}
	}
}

func (c *comparison) compareServer(name string, old, new lang.Server) {
	source := []string{"servers", name}
	// Only the names of fields are shown, since a value may be secret.
	fields := prover.OpaqueDifferences(old, new)
	if i := slices.Index(fields, "instructions"); i >= 0 {
		fields = slices.Delete(fields, i, i+1)
		if old.Pinned && new.Pinned {
			c.addUndecided(Pins, append(source, "instructions"),
				"server %q gives the model other instructions: read them", name)
		}
	}
	if i := slices.Index(fields, "expands_headers"); i >= 0 { // the compiler sets it for a header with a placeholder
		fields[i] = "headers"
		fields = slices.Compact(fields)
	}
	if len(fields) > 0 {
		c.addUndecided(Server, source, "server %q has another %s, so the same calls may do other things",
			name, quoteNames(fields))
	}
	c.compareCoercion(name, old, new)
	switch {
	case old.Pinned && !new.Pinned:
		c.addChange(Wider, Pins, append(source, "pinned"),
			"server %q is no longer pinned, so it can add and reword tools unseen", name)
	case !old.Pinned && new.Pinned:
		c.addChange(Narrower, Pins, source, "server %q is now pinned", name)
	case new.Pinned:
		c.comparePins(name, old, new)
		c.compareKeptText(name, old, new)
	}
}
