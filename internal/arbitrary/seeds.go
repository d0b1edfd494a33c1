package arbitrary

import "os"

// Seeds returns how many seeds a test should try: n, or four times as many if MCPFW_TEST_SLOW is set. The nightly run,
// which also sets MCPFW_TEST_SEED, has the time for ten times as many.
func Seeds(n uint64) uint64 {
	switch {
	case os.Getenv("MCPFW_TEST_SLOW") == "":
		return n
	case os.Getenv("MCPFW_TEST_SEED") == "":
		return 4 * n
	}
	return 10 * n
}
