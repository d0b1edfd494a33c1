// Package commands checks what policies say of command lines against real programs: git, bash, dash, sed and awk. Each
// runs in a temporary directory, with an empty home and no network. The tests need MCPFW_TEST_SLOW.
package commands
