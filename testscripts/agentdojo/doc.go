// Package agentdojo replays AgentDojo's recorded runs under the three policies in testdata, and prints what each stops:
//
//	MCPFW_TEST_SHARED=$PWD/../shared go test -v ./testscripts/agentdojo
package agentdojo
