package arbitrary

import "os"

// Seeds is how many sources a test tries: quick, or with MCPFW_TEST_SLOW ten times as many.
func Seeds(quick uint64) uint64 {
	if os.Getenv("MCPFW_TEST_SLOW") != "" {
		return 10 * quick
	}
	return quick
}
