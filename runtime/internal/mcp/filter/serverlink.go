package filter

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
)

// A client shows every URL elicitation under the gateway's name. Where people are used to opening the gateway's links
// and signing in there, a server could ask for the same with a page of its own. So its message says whose it is.

// elicitationPaths are the places in a response or a task's notification that may have an elicitation's parameters.
var elicitationPaths = [][]string{
	{"result", "inputRequests", "*", "params"}, {"params", "inputRequests", "*", "params"},
	{"error", "data", "elicitations", "*"},
}

// markLinks puts a server's name before the text of each URL elicitation in its inspected message.
func (r *request) markLinks(srv *catalog.Server, f Frame) Frame {
	if !r.Catalog().AnySignsIn {
		return f
	}
	mark := func(params *jsonval.Value) *jsonval.Value {
		if !params.HasMember(hasKey("url")) {
			return params
		}
		text := "Not mcpfw's sign-in: this link is from the server " + srv.Name + ". It says: " + params.Get("message").Text()
		return jsonval.NewObject(slices.DeleteFunc(params.MemberList(), hasKey("message"))...).
			With("message", jsonval.NewString(text))
	}
	if f.Message.Method() == methodElicit {
		f.Message.Value = editAt(f.Message.Value, []string{"params"}, mark)
	}
	for _, path := range elicitationPaths {
		f.Message.Value = editAt(f.Message.Value, path, mark)
	}
	return f
}

// hasKey ignores letter case, as some clients do.
func hasKey(key string) func(jsonval.Member) bool {
	return func(m jsonval.Member) bool { return strings.EqualFold(m.Key, key) }
}

// editAt edits the values at a path, in which "*" is any member or element.
func editAt(v *jsonval.Value, path []string, edit func(*jsonval.Value) *jsonval.Value) *jsonval.Value {
	if len(path) == 0 {
		return edit(v)
	}
	return v.MapChildren(func(m jsonval.Member) jsonval.Member {
		if path[0] == "*" || strings.EqualFold(m.Key, path[0]) {
			m.Value = editAt(m.Value, path[1:], edit)
		}
		return m
	})
}
