package lang

import "time"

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
