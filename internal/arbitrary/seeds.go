package arbitrary

import "os"

// Seeds returns how many seeds a test should try: n, or ten times as many if MCPFW_TEST_SLOW is set.
func Seeds(n uint64) uint64 {
	if os.Getenv("MCPFW_TEST_SLOW") != "" {
		return 10 * n
	}
	return n
}
