// Package relay tests the relay in front of a scripted provider on loopback. The
// official Go SDKs of OpenAI and Anthropic take minutes to compile, so the tests
// that use them need the build tag sdks.
package relay
