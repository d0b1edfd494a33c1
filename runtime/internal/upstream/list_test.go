package upstream

import (
	"context"

	"github.com/mcpfw/mcpfw/lang"
)

// List connects to a server, fetches the default form of its tools, and disconnects.
func List(ctx context.Context, name string, config lang.Server, o Options) (*Catalog, error) {
	s := NewForListing(name, config, o)
	defer s.Close()
	return s.List(ctx, lang.DefaultForm, "")
}
