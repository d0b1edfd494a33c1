// Package load puts the gateway under loads that could exhaust its memory, within a memory cap of the operating system.
// The tests run on Linux, and only with MCPFW_TEST_SLOW.
package load
