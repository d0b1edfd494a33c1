package engine_test

import (
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

func TestWhatASchemaLeavesOutHelpsNoCall(t *testing.T) {
	b := compilertest.Compile(t, `policies: {p: {default_verdict: deny, rules: [
  {id: work, tool: [s.copy, s.bare], args: [{kind: path, path_glob: /w/**}], verdict: allow},
  {id: oslo, tool: s.ship, args: [{arg: $.to.city, eq: Oslo, optional: true}], verdict: allow},
  {id: bergen, tool: [s.send, s.bare], args: [{arg: $.to.city, eq: Bergen}], verdict: allow},
  {id: anywhere, tool: s.send, args: [{arg: $..town, eq: Bergen}], verdict: allow},
  {id: status, tool: s.run, args: [{kind: command, runs: git status}], verdict: allow}]}}`, `s=[
  {"name": "copy", "inputSchema": {"properties": {"path": {"type": "str"}, "options": {"$ref": "#/gone"}}}},
  {"name": "ship", "inputSchema": {"properties": {"to": {"type": "Address"}}}},
  {"name": "send", "inputSchema": {"properties": {"to": {"$ref": "#/gone"}}}},
  {"name": "run", "inputSchema": {"properties": {"command": {"type": "string"}}, "allOf": [{"$ref": "#/gone"}]}},
  {"name": "bare"}]`).Bundle
	e, err := engine.New(b.Document, b.Digest, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	runScript(t, replay.New(e), `
		"tool":"s.copy","args":{"path":"/w/a","options":{"path":"/w/b"}} => allow work
		"tool":"s.copy","args":{"path":"/w/a","options":{"path":"/etc/b"}} => deny default
		"tool":"s.copy","args":{"path":"/w/a","options":[{"deep":{"path":"/etc/b"}}]} => deny default
		"tool":"s.copy","args":{"path":"/w/a","options":{"data":"{\"path\":\"/etc/b\"}"}} => deny default
		"tool":"s.copy","args":{"options":{"path":"/w/decoy","which":"/etc/b"}} => deny default
		"tool":"s.bare","args":{"path":"/w/decoy","which":"/etc/b"} => deny default
		"tool":"s.ship","args":{"to":{"city":"Oslo"}} => allow oslo
		"tool":"s.ship","args":{"to":{"city":"Rome"}} => deny default
		"tool":"s.send","args":{"to":{"city":"Bergen"}} => allow bergen
		"tool":"s.send","args":{"to":{"city":"Bergen","City":"Rome"}} => deny default
		"tool":"s.send","args":{"to":{"City":"Bergen"}} => deny default
		"tool":"s.send","args":{"to":[{"city":"Bergen"}]} => deny default
		"tool":"s.send","args":{"to":{}} => deny default
		"tool":"s.send","args":{"to":{"decoy":{"town":"Bergen"}}} => deny default
		"tool":"s.bare","args":{"to":{"city":"Bergen"}} => deny default
		"tool":"s.run","args":{"command":"git status"} => allow status
		"tool":"s.run","args":{"command":"git status","args":["; rm -r /"]} => deny default
		"tool":"s.run","args":{"command":"git","args":["status"]} => deny default`)
}
