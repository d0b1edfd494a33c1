package pin

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// readCatalog reads a saved tools/list result, a whole JSON-RPC response, or a bare array of tools. If the file has no
// server instructions, as is usual, the catalog gets pinnedInstructions.
func readCatalog(path, pinnedInstructions string) (*operator.ServerCatalog, error) {
	data, err := textfile.Read(path, lockfile.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("read the saved tools: %w", err)
	}
	saved, err := jsonval.Parse(data, jsonval.Limits{LoneSurrogates: true})
	if bad, ok := errors.AsType[*jsonval.SyntaxError](err); ok {
		line, column := textfile.Position(data, bad.Offset)
		return nil, fmt.Errorf("%s:%d:%d: %s; --from takes one tools/list result, as JSON with no comments",
			path, line, column, bad.Cause)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	result := cmp.Or(saved.Get("result"), saved)
	tools := cmp.Or(result.Get("tools"), result)
	switch {
	case tools.Kind() != jsonval.Array:
		return nil, fmt.Errorf(`%s is not a tools/list result, which looks like {"tools": [...]}`, path)
	// An empty cursor names a page only in 2026-07-28, whose results have a resultType.
	case result.Get("nextCursor").Text() != "", result.Get("nextCursor").NonNull() != nil && result.Get("resultType") != nil:
		return nil, fmt.Errorf("%s is one page of a longer list; put every page's tools in it, and remove nextCursor",
			path)
	}
	if own := result.Get("instructions"); own != nil {
		pinnedInstructions = own.Text()
	}
	return &operator.ServerCatalog{Instructions: pinnedInstructions, Tools: tools.Elems()}, nil
}
