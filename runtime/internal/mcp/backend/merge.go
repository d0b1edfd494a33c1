package backend

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file makes one result out of each server's part.

// assumedCapabilities stand in for the capabilities of a server that has not answered, or whose answer was blocked.
var assumedCapabilities = jsonval.MustParse(`{"prompts":{},"resources":{"subscribe":true},"logging":{},"completions":{}}`)

// handshake answers initialize and server/discover for all servers together.
func (a *aggregate) handshake(r *Request) Response {
	result := jsonval.NewObject()
	self := jsonval.NewObject(jsonval.TextField("name", "mcpfw"), jsonval.TextField("version", a.options.Version))
	if r.Message.Method() == lang.Discover {
		result = result.With("supportedVersions", wire.RevisionList).WithPath(self, "_meta", wire.MetaServer)
	} else {
		revision := wire.RevisionIn(r.Message.Params().Get("protocolVersion"))
		if revision == "" {
			return Response{Rejection: wire.Errorf(wire.CodeInvalidParams, "params.protocolVersion must be a string")}
		}
		if !revision.Supported() || revision.Stateless() {
			revision = wire.LatestSession
		}
		a.session.SetInitialized(r.Message.Params().With("_meta", nil), revision)
		result = result.With("protocolVersion", jsonval.NewString(string(revision))).With("serverInfo", self)
	}

	capabilities := jsonval.MustParse(`{"tools":{}}`)
	var instructions []string
	for _, part := range a.gatherer.gather(r, onlyConnect) {
		var inspected *jsonval.Value
		if part.signedOut {
			inspected = r.Filter.InspectPart(part.server, jsonval.NewObject(
				jsonval.Field("capabilities", assumedCapabilities),
				jsonval.TextField("instructions", r.Catalog().Pins(part.server.Name).Instructions)))
		} else if part.err == nil {
			inspected = r.Filter.InspectPart(part.server, part.link.Handshake.Result)
		}
		if inspected == nil {
			capabilities = union(capabilities, assumedCapabilities)
			continue
		}
		offered := inspected.Get("capabilities")
		if part.answered() && part.link.Handshake.Revision.Stateless() != r.Revision.Stateless() {
			// The gateway does not translate tasks or unknown extensions. MCP Apps needs no translation.
			apps := offered.GetPath("extensions", wire.ExtensionApps)
			offered = offered.With("tasks", nil).With("extensions", nil)
			if apps != nil {
				offered = offered.WithPath(apps, "extensions", wire.ExtensionApps)
			}
		}
		capabilities = union(capabilities, offered)
		if text := inspected.Get("instructions").Text(); text != "" {
			if !a.alone() {
				text = "For the tools named " + a.join(part.server.Name, "*") + ":\n" + text
			}
			instructions = append(instructions, text)
		}
	}
	// Servers come and go, so every list can change.
	for _, list := range []string{"tools", "prompts", "resources"} {
		if capabilities.Get(list) != nil {
			capabilities = capabilities.WithPath(jsonval.NewBool(true), list, "listChanged")
		}
	}
	result = result.With("capabilities", capabilities)
	if instructions != nil {
		result = result.With("instructions", jsonval.NewString(strings.Join(instructions, "\n\n")))
	}
	return Response{Result: result, Merged: true}
}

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

// SignInTool is the gateway's own tool. It stands in for those of a server that has no pinned ones, since a person who
// has not signed in would otherwise have nothing to call, and never get a link.
const SignInTool = "mcpfw_sign_in"

// HasSignInTool reports whether [SignInTool] is a name for the gateway's tool among a server's. A caller that may
// use nothing of the server has no reason to sign in.
func HasSignInTool(r *Request, srv *catalog.Server) bool {
	c := r.Catalog()
	return srv.SignsIn() && len(c.Pins(srv.Name).Tools) == 0 &&
		c.Engine.OffersAnyOf(srv.Name, lang.Call{At: time.Now()}.MadeBy(r.Identity))
}

func signInTool(name, server string) *jsonval.Value {
	return jsonval.NewObject(
		jsonval.TextField("name", name),
		jsonval.TextField("description", "The tools of the server "+server+" are listed once the user has signed in to it. "+
			"Call this to have the user sign in."),
		jsonval.Field("inputSchema", jsonval.MustParse(`{"type":"object","properties":{}}`)),
		jsonval.Field("annotations", jsonval.MustParse(`{"readOnlyHint":true}`)))
}

// itemKeys maps each list method to the JSON member that identifies an item of its list.
var itemKeys = map[string]string{
	lang.ToolsList: "name", lang.PromptsList: "name", lang.TasksList: "taskId",
	lang.ResourcesList: "uri", lang.TemplatesList: "uriTemplate",
}

// list answers with all servers' lists as one page. A server that fails is left out, unless all of them do.
func (a *aggregate) list(r *Request) Response {
	if r.Message.Params().Get("cursor").Text() != "" {
		return Response{Rejection: wire.Errorf(wire.CodeInvalidParams, "Invalid cursor: this list has one page")}
	}
	method := r.Message.Method()
	listKey, itemKey, parts := wire.ListKey(method), itemKeys[method], a.gatherer.gather(r, method)
	if len(parts) > 0 && !slices.ContainsFunc(parts, func(p part) bool { return p.err == nil }) {
		return failed(parts[0].server, parts[0].err)
	}
	var all []*jsonval.Value
	listed := map[string]bool{}
	for _, part := range parts {
		if method == lang.ToolsList && part.signedOut && HasSignInTool(r, part.server) {
			all = append(all, signInTool(a.join(part.server.Name, SignInTool), part.server.Name))
		}
		items := r.Filter.FilterList(part.server, jsonval.NewArray(part.items...), part.tools)
		items = r.Filter.AddNotice(part.server, items, part.tools)
		if items.Len() == 0 {
			continue
		}
		inspected := r.Filter.InspectPart(part.server, jsonval.NewObject(jsonval.Field(listKey, items)))
		for _, item := range inspected.Get(listKey).Elems() {
			id := item.Get(itemKey).Text()
			if !strings.HasPrefix(itemKey, "uri") {
				id = a.join(part.server.Name, id)
				if srv, _ := a.split(r, id); srv != part.server {
					continue // A request with this name would go to another server.
				}
				item = item.With(itemKey, jsonval.NewString(id))
			}
			if !listed[id] {
				all, listed[id] = append(all, item), true
			}
		}
	}
	return Response{Result: jsonval.NewObject(jsonval.Field(listKey, jsonval.NewArray(all...))), Merged: true}
}
