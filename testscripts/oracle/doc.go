// Package oracle checks the proofs of `mcpfw diff` against running gateways, by watching which messages reach a server.
package oracle
