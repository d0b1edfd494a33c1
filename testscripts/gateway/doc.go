// Package gateway tests `mcpfw serve` from outside: who gets in, the API,
// reloads and limits, telemetry and the console.
package gateway
