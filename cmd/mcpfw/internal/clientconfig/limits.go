package clientconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	maxBytes         = 64 << 20 // Claude Code keeps its history in the same file
	maxTOMLBytes     = 1 << 20
	maxSettingsBytes = 512 << 10 // of those keys of a file that an import reads
	maxServers       = 200
	maxNameBytes     = 200
	maxVariables     = 1000
	maxItems         = 1000 // of a list
	maxSwitches      = 5000 // of all servers
	maxNotes         = 50   // of a server, and on other projects
)

// settingsKeys lead to the lists and objects of which an import reads all.
const settingsKeys = "mcpServers servers mcp mcp_servers context_servers tools permission permissions.deny " +
	"agent assistant allowedMcpServers deniedMcpServers"

// checkSize refuses a file whose servers and switches would take long to combine.
func (l layer) checkSize() error {
	size := 0
	for keys := range strings.FieldsSeq(settingsKeys) {
		size += len(l.root.GetPath(strings.Split(keys, ".")...).Compact().String())
	}
	if size > maxSettingsBytes {
		return fmt.Errorf("%s has %d bytes of servers and their settings, and the limit is %d", l.shown, size, maxSettingsBytes)
	}
	return nil
}

// withinLimits returns the entries, or none if there are too many, or if a name is too long.
func (f *file) withinLimits(entries []*entry) []*entry {
	var err error
	if len(entries) > maxServers {
		err = fmt.Errorf("%s has %d servers, and the limit is %d", f.shown, len(entries), maxServers)
	} else if slices.ContainsFunc(entries, func(e *entry) bool { return len(e.name) > maxNameBytes }) {
		err = fmt.Errorf("%s has a server whose name is longer than the limit of %d bytes", f.shown, maxNameBytes)
	}
	if f.err = cmp.Or(f.err, err); err != nil {
		return nil
	}
	return entries
}
