package pin

import (
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
)

// Warning is something about a server or one of its tools that a person should know, and that does not stop the pinning.
type Warning struct {
	Server  string `json:"server"`
	Tool    string `json:"tool,omitempty"`
	Place   string `json:"place,omitempty"` // a JSON pointer into the tool's definition
	Message string `json:"message"`
}

// String formats the warning as one line, which is safe to print although a server wrote parts of it.
func (w Warning) String() string {
	subject := strings.TrimSuffix(w.Server+"."+w.Tool, ".")
	if w.Place != "" {
		subject += ", at " + w.Place
	}
	return plain.Line("warning: " + subject + ": " + w.Message)
}
