package sqlscan

import "fmt"

// The limits are checked before a parser sees a text. The parsers recurse without bounds, and Go cannot recover from an
// overflow of the stack. Some also go back and read a part again, which takes exponential time if such parts nest.
const (
	maxBytes = 1 << 20
	maxDepth = 100     // brackets inside each other
	maxChain = 10_000  // tokens in a row without a comma, counting those in the brackets around them; and a tree's height
	maxJoins = 500     // in one chain, for MySQL
	maxCases = 1000    // likewise
	maxReads = 256     // of one token
	maxWork  = 300_000 // tokens, each as often as a parser may read it

	bytesPerToken = 32 // long strings, comments and gaps count as one more token for every so many bytes
	workPerText   = 10
	maxCallWork   = 2 * maxWork
)

func overLimit(limit int, unit string) *Doubt {
	return &Doubt{OverLimit, fmt.Sprintf("it is over the limit of %d %s", limit, unit)}
}

func overChain() *Doubt {
	return overLimit(maxChain, "tokens in one expression, or one chain of joins or set operations")
}

// Budget bounds the work on all the texts of one call. The zero value is ready to use.
type Budget struct{ spent int }

// admit charges for a text, and returns a doubt if it must not be parsed.
func (b *Budget) admit(d *Dialect, text string) *Doubt {
	if len(text) > maxBytes {
		return overLimit(maxBytes, "bytes")
	}
	m := meter{levels: []level{{reads: 1}}}
	if b.spent <= maxCallWork {
		d.measure(text, &m)
	}
	b.spent += workPerText + max(min(m.work, maxWork), len(text)/bytesPerToken)
	if b.spent > maxCallWork {
		return overLimit(maxCallWork, "tokens for all the SQL of one call")
	}
	return m.doubt
}

// meter measures a text against the limits. A dialect tells it of each token, by the offset of the token's end.
type meter struct {
	doubt *Doubt

	levels    []level // the text itself, and what is open in it
	chain     int     // the sum of the levels' chains
	openInRow int     // how many of the latest tokens are opening brackets
	end       int     // that of the latest token
	work      int
}

type level struct {
	reads     int  // how often the parser may read a token here
	chain     int  // tokens since the latest comma
	unbounded bool // no bracket opened it, so a comma or a closing bracket also ends it
}

func (m *meter) top() *level { return &m.levels[len(m.levels)-1] }

// charge adds work that the parser does each time that it comes here.
func (m *meter) charge(tokens int) {
	if m.doubt != nil {
		return
	}
	m.work += tokens * m.top().reads
	switch {
	case m.top().reads > maxReads:
		m.doubt = &Doubt{OverLimit, "it nests too many parts that are read twice, such as queries in double brackets"}
	case m.work > maxWork:
		m.doubt = overLimit(maxWork, "tokens, of which some nested ones count several times")
	}
}

// skip passes a comment.
func (m *meter) skip(end int) {
	m.charge(end/bytesPerToken - m.end/bytesPerToken)
	m.end = end
}

func (m *meter) token(end int) {
	m.skip(end)
	m.charge(1)
	m.lengthen(1)
	m.openInRow = 0
}

func (m *meter) lengthen(tokens int) {
	m.top().chain += tokens
	m.chain += tokens
	if m.chain > maxChain && m.doubt == nil {
		m.doubt = overChain()
	}
}

// separator passes a comma or a semicolon.
func (m *meter) separator(end int) {
	m.token(end)
	for m.top().unbounded {
		m.pop()
	}
	m.lengthen(-m.top().chain)
}

// open passes a bracket, whose content the parser may read so many times.
func (m *meter) open(end, reads int) {
	inRow := m.openInRow
	m.token(end)
	m.push(level{reads: reads})
	m.openInRow = inRow + 1
}

func (m *meter) close(end int) {
	m.separator(end)
	if len(m.levels) > 1 {
		m.pop()
	}
}

// startQuery comes before a query's first word. Each of the brackets right before it may hold the query, or an expression
// or a join that starts with the query, and the parser may try both.
func (m *meter) startQuery(reads int) {
	for i := range m.openInRow {
		m.levels[len(m.levels)-m.openInRow+i].reads *= (i + 1) * reads
	}
}

// startRetry begins a part with no brackets that the parser may read so many times.
func (m *meter) startRetry(reads int) { m.push(level{reads: reads, unbounded: true}) }

func (m *meter) endRetry() {
	if m.top().unbounded {
		m.pop()
	}
}

func (m *meter) push(inner level) {
	inner.reads *= m.top().reads
	m.levels = append(m.levels, inner)
	if len(m.levels) > maxDepth+1 && m.doubt == nil {
		m.doubt = overLimit(maxDepth, "levels of brackets")
	}
}

// pop leaves the tokens of a level with no brackets in the chain around it.
func (m *meter) pop() {
	inner := *m.top()
	m.levels = m.levels[:len(m.levels)-1]
	m.top().chain += inner.chain
}
