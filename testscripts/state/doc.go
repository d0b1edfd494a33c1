// Package state tests the state that gateways store and share: history, approvals and
// the audit log, across restarts, kills, replicas and outages.
package state
