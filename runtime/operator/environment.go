package operator

import "github.com/mcpfw/mcpfw/runtime/internal/upstream"

// PassesToEveryChild reports whether children get a variable of the gateway's without `inherit_env`.
func PassesToEveryChild(name string) bool { return upstream.PassesToEveryChild(name) }
