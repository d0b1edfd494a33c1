// Package examples contains policy directories to learn from. It embeds the one that `mcpfw demo` runs.
package examples

import "embed"

// Demo contains the directory "demo".
//
//go:embed demo
var Demo embed.FS
