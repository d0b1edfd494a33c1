package arbitrary

import "os"

// Seeds returns how many seeds a test should try: quick, or ten times as many if MCPFW_TEST_SLOW is set.
func Seeds(quick uint64) uint64 {
	if os.Getenv("MCPFW_TEST_SLOW") != "" {
		return 10 * quick
	}
	return quick
}
