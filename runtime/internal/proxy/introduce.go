package proxy

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// assumed is what a server that has not answered yet may turn out to offer.
var assumed = jsonval.MustParse(`{"prompts":{},"resources":{"subscribe":true},"logging":{},"completions":{}}`)

// introduce answers initialize and server/discover for all servers together.
func (r *request) introduce() {
	result := jsonval.NewObject()
	self := jsonval.NewObject(wire.Text("name", "mcpfw"), wire.Text("version", r.proxy().options.Version))
	if r.revision.Stateless() {
		result = result.With("supportedVersions", wire.RevisionList()).WithPath(self, "_meta", wire.MetaServer)
	} else {
		hello := r.message.Params()
		revision := wire.Revision(hello.Get("protocolVersion").Text())
		if revision == "" {
			r.reject(wire.Errorf(wire.CodeInvalidParams, "params.protocolVersion must be a string"))
			return
		}
		if !revision.Supported() || revision.Stateless() {
			revision = wire.LatestSession
		}
		agreed := jsonval.NewString(string(revision))
		r.session.greet(hello.With("protocolVersion", agreed).With("_meta", nil), revision)
		result = result.With("protocolVersion", agreed).With("serverInfo", self)
	}

	capabilities := jsonval.MustParse(`{"tools":{}}`)
	var instructions []string
	var found frame
	for _, part := range r.gather("") {
		if part.err != nil {
			capabilities = union(capabilities, assumed)
			continue
		}
		greeting, ok := r.inspectPart(&found, part.server, r.pinnedInstructions(part.server, part.link.greeting.Result))
		if !ok {
			greeting = jsonval.NewObject(jsonval.Field("capabilities", assumed))
		}
		theirs := greeting.Get("capabilities")
		if part.link.greeting.Revision.Stateless() != r.revision.Stateless() {
			theirs = theirs.With("tasks", nil).With("extensions", nil) // these are not translated
		}
		capabilities = union(capabilities, theirs)
		if text := greeting.Get("instructions").Text(); text != "" {
			instructions = append(instructions, "For the tools named "+r.proxy().join(part.server.name, "*")+":\n"+text)
		}
	}
	// Servers come and go, so every list can change.
	for _, list := range []string{"tools", "prompts", "resources"} {
		if capabilities.Get(list) != nil {
			capabilities = capabilities.WithPath(jsonval.NewBool(true), list, "listChanged")
		}
	}
	if result = result.With("capabilities", capabilities); instructions != nil {
		result = result.With("instructions", jsonval.NewString(strings.Join(instructions, "\n\n")))
	}
	r.answerMerged(result, found)
}

// union returns capabilities that hold whatever a or b does.
func union(a, b *jsonval.Value) *jsonval.Value {
	if a == nil || b.True() && a.Kind() == jsonval.Bool {
		return b
	}
	if a.Kind() == jsonval.Object {
		for _, m := range b.Members() {
			a = a.With(m.Key, union(a.Get(m.Key), m.Value))
		}
	}
	return a
}
