// Package gateway tests `mcpfw serve` from outside: authentication, roles, the API,
// reloads, limits, telemetry and the console.
package gateway
