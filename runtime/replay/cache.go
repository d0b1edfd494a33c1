package replay

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// A Cache starts sessions that repeat the same few calls, and matches each of those calls only once. A match does not
// depend on history, so the decisions are those of sessions from [New]. It is not safe for concurrent use.
type Cache struct {
	engine  *engine.Engine
	matches map[lang.Call]*engine.Match // two calls are the same only if their arguments are the same pointer
}

func NewCache(e *engine.Engine) *Cache { return &Cache{e, map[lang.Call]*engine.Match{}} }

// NewSession starts a session with no history.
func (c *Cache) NewSession() *Session {
	s := New(c.engine)
	s.cache = c
	return s
}

func (c *Cache) match(call lang.Call) *engine.Match {
	m := c.matches[call]
	if m == nil {
		m = c.engine.Match(call)
		c.matches[call] = m
	}
	return m
}
