package bigproject

import (
	"fmt"
	"math/rand/v2"

	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

const toolsPerServer = 30

type server struct {
	name  string
	tools []tool
}

type tool struct {
	name string
	*toolKind
}

// A toolKind is what a tool does, with the clause that a team would limit it by.
type toolKind struct {
	verb     string
	readOnly bool
	// The required arguments, besides `project`: their names, and their schemas as members of `properties`.
	required, properties string
	clause               string // a format, which takes a name that is unique to the rule
}

var (
	readsRecord = &toolKind{
		"get", true, `"id"`, `"id": {"type": "integer", "minimum": 1}`, `{"arg": "$.project", "in": ["%s", "shared"]}`,
	}
	refunds = &toolKind{
		"refund", false, `"amount"`, `"amount": {"type": "number"}`, `{"arg": "$.project", "eq": "%s"}`,
	}
	toolKinds = []*toolKind{
		readsRecord,
		{"search", true, `"query"`, `"query": {"type": "string"}`, `{"arg": "$.project", "glob": "%s-*"}`},
		{"read", true, `"path"`, `"path": {"type": "string"}`, `{"kind": "path", "path_glob": "/srv/%s/**"}`},
		{"fetch", true, `"url"`, `"url": {"type": "string", "format": "uri"}`, `{"arg": "$.project", "eq": "%s"}`},
		{
			"write", false, `"path", "content"`, `"path": {"type": "string"}, "content": {"type": "string"}`,
			`{"kind": "path", "path_glob": "/srv/%s/drafts/**"}`,
		},
		{
			"send", false, `"to", "body"`, `"to": {"type": "string"}, "body": {"type": "string"}`,
			`{"arg": "$.to", "email_domain": "%s.corp.example"}`,
		},
		{"run", false, `"command"`, `"command": {"type": "string"}`, `{"kind": "command", "runs": "make %s"}`},
		{
			"update", false, `"state"`, `"state": {"enum": ["open", "closed"]}`,
			`{"arg": "$.project", "regex": "^%s-[0-9]+$"}`,
		},
	}
	nouns = []string{
		"ticket", "order", "invoice", "report", "page", "build", "alert", "customer", "release", "note", "asset", "job",
	}
)

// newServers returns servers with the given number of tools in all. A server's first tools are those that the base names.
func newServers(random *rand.Rand, tools int) []server {
	servers := make([]server, max(tools/toolsPerServer, 1))
	for i := range servers {
		s := server{
			name:  fmt.Sprintf("app%03d", i),
			tools: []tool{{"refund", refunds}, {"purge_all", refunds}, {"admin_login", refunds}},
		}
		for _, n := range random.Perm(len(toolKinds) * len(nouns))[:toolsPerServer-len(s.tools)] {
			kind := toolKinds[n%len(toolKinds)]
			s.tools = append(s.tools, tool{kind.verb + "_" + nouns[n/len(toolKinds)], kind})
		}
		servers[i] = s
	}
	return servers
}

// definition returns the tool as its server lists it. No two tools have the same schema.
func (t tool) definition(server string) *jsonval.Value {
	return jsonval.MustParse(fmt.Sprintf(`{
		"name": %[1]q, "description": "Does %[1]s in %[2]s, and returns the record with its history and its owner.",
		"annotations": {"readOnlyHint": %[3]t},
		"inputSchema": {"type": "object", "required": ["project", %[4]s], "additionalProperties": false, "properties": {
			"project": {"type": "string", "description": "The project in %[2]s that %[1]s works on."},
			"limit": {"type": "integer", "minimum": 1, "maximum": 100, "description": "How many records to return."},
			"format": {"enum": ["short", "full"], "description": "How much of each record to return."},
			%[5]s}}}`,
		t.name, server, t.readOnly, t.required, t.properties))
}

func lock(servers []server) string {
	file := lockfile.File{Servers: map[string]lockfile.Server{}}
	for _, s := range servers {
		tools := map[string]*jsonval.Value{}
		for _, t := range s.tools {
			tools[t.name] = t.definition(s.name)
		}
		file.Servers[s.name] = lockfile.Server{Tools: tools}
	}
	return string(file.Bytes())
}
