package store

import "strings"

// A dialect is all that differs between the two databases.
type dialect struct {
	types *strings.Replacer // for migrations
	setup string            // what the first migration needs besides

	// oneWriter says that a write transaction locks the whole database, so that
	// there is one queue, one connection for it, and no lock by key.
	oneWriter  bool
	begin      func(*session)
	commit     func(c *session, durable bool)
	lock       string // takes an array of numbers, in order
	freeChain  string // locks a chain that no other transaction is writing
	waitChain  string // locks the given chain
	skipLocked string // ends a SELECT of rows to delete
	position   string // the next position in history
	hasSchema  string
	drain      string // copies the log into the database while calls go on, so that little is left for the commit that finds it full
	tidy       string // moves the log into the database, and with it what was erased
	noSpace    func(error) bool
}
