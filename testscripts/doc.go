// Package testscripts contains the black-box tests, which run the built binary. The scripts in scripts/ test the
// commands. The packages in the other folders test a running gateway, with scripted or real clients and servers.
package testscripts
