// Package testscripts holds the tests that drive the built binary. Those of
// the commands are the scripts in scripts/; the folders beside it use real
// clients and servers.
package testscripts
