// Package login tests sign-in on one machine with real processes: `login` and `logout`, and the `init`, `pin` and stdio
// gateways that use their sign-in.
package login
