package lang

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// DefaultTrustWithin is how long a value stays trusted if its entry has no `within`.
const DefaultTrustWithin = Duration(8 * time.Hour)

// TrustSource is an entry of `trust`. It vouches for the words of the user's prompt, or for fields of some tools' results.
type TrustSource struct {
	Prompt     bool     `json:"prompt,omitzero"`
	Tool       []string `json:"tool,omitempty"`
	ExceptTool []string `json:"except_tool,omitempty"`
	ReadOnly   *bool    `json:"read_only,omitzero"`
	Fields     []string `json:"fields,omitempty"`
	Within     Duration `json:"within"`
	// The From field names the base policy that an inherited entry was written in.
	From string `json:"from,omitempty"`
}

// ReadsTrust reports whether the conditions ask if a value is trusted.
func (c *Conditions) ReadsTrust() bool {
	for _, clause := range c.Args {
		if clause.Op == OpTrusted || clause.OrTrusted {
			return true
		}
	}
	return c.Egress != nil && c.Egress.OrTrusted
}

// DisputedTools lists the tools on whose hint an included directory and the including one disagree. What is sent to such a
// tool may come back as an echo.
func (d *Document) DisputedTools() (tools []string) {
	for _, p := range d.Policies {
		tools = append(tools, p.Written.DisputedTools...)
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

// TrustForm is the way in which a condition reads a value when it asks for trust.
type TrustForm uint8

// The forms.
const (
	TrustText    TrustForm = iota // a whole string
	TrustNumber                   // a JSON number
	TrustAddress                  // a mail address, for `email_domain`
	TrustURL                      // a URL and all that is below its path, for `egress`
)

// TrustValue is a value in one form, in the spelling that all equal values share.
type TrustValue struct {
	Form TrustForm
	Text string
}

// Trusted says which of a call's values are trusted. A nil Trusted trusts nothing.
type Trusted struct {
	// By has the values that all of the policy's entries vouch for under "". Under the name of a base, it has those that
	// count for that base's guards.
	By map[string]map[TrustValue]bool
}

// Has reports whether a value is trusted for the guards of a base, or for everything else if base is "".
func (t *Trusted) Has(base string, v TrustValue) bool { return t != nil && t.By[base][v] }

// Untrusted is a value that would have passed a condition if it were trusted.
type Untrusted struct {
	Arg   string `json:"arg"` // the argument's name
	Value string `json:"value,omitempty"`
}

// MaxUntrusted is how many [Untrusted] values a decision lists.
const MaxUntrusted = 16

// String quotes the value, so that it cannot pose as a further one. Without a value it is the argument's name. That is
// quoted too unless it is plain, since under a wildcard the call chooses it.
func (u Untrusted) String() string {
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}
	if strings.ContainsFunc(u.Arg, isOdd) {
		u.Arg = strconv.Quote(u.Arg)
	}
	if u.Value == "" {
		return u.Arg
	}
	return u.Arg + " = " + strconv.Quote(u.Value)
}

// UntrustedLines returns a line for each value. A full list says so, or harmless values could hide a further one.
func UntrustedLines(list []Untrusted) (lines []string) {
	for _, u := range list {
		lines = append(lines, u.String())
	}
	if len(list) >= MaxUntrusted {
		lines = append(lines, "and perhaps more")
	}
	return lines
}
