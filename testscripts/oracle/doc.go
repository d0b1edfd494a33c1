// Package oracle holds what `mcpfw diff` proves against what running gateways let through to a server.
package oracle
