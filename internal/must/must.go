// Package must ends a test when a step that is not under test, such as its set-up, returns an error.
package must

import "testing"

// Get returns v. It panics on an error, so that it can wrap a call that has two results.
func Get[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Succeed fails the test on an error.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
