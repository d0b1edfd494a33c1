// Package state tests what built gateways remember and share: history,
// approvals and the record, across restarts, kills, replicas and outages.
package state
