package filter

import (
	"cmp"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file converts between a call's JSON-RPC parameters and what the policy sees of them.

const metaSkill = "mcpfw/skill"

// protocolKeys are the parameters that belong to the protocol, and so are not among the arguments that a policy sees.
var protocolKeys = []string{"_meta", "inputResponses", "requestState"}

// checkCall refuses a call that is malformed, or whose headers disagree with its arguments.
func checkCall(r *request, srv *catalog.Server, m wire.Message) *wire.Error {
	if m.Name() == "" {
		return wire.Errorf(wire.CodeInvalidParams, "params.%s must be a string that is not empty", wire.NameKey(m.Method()))
	}
	if err := cmp.Or(checkObject(m, "arguments"), checkObject(m, "inputResponses")); err != nil {
		return err
	}
	switch skill, isTool := m.Meta(metaSkill), m.Method() == lang.ToolsCall; {
	case skill != nil && skill.Kind() != jsonval.String:
		return wire.Errorf(wire.CodeInvalidParams, "params._meta[%q] must be a string", metaSkill)
	case isTool && lang.IsMethodTool(m.Name()):
		return backend.UnknownName("tool", m.Name())
	case isTool && r.Header != nil:
		mirrored := r.Catalog().HeaderParams(srv.Name, m.Name())
		return mirrored.Check(r.Header, m.Params().Get("arguments"), r.Revision.Stateless())
	}
	return nil
}

func checkObject(m wire.Message, key string) *wire.Error {
	if v := m.Params().Get(key).NonNull(); v != nil && v.Kind() != jsonval.Object {
		return wire.Errorf(wire.CodeInvalidParams, "params.%s must be an object", key)
	}
	return nil
}

// describeCall converts a call to an [enforce.Request]. The policy sees resources/read and prompts/get as tools, with
// the request's parameters as their arguments.
func describeCall(r *request, srv *catalog.Server, m wire.Message) enforce.Request {
	params := m.Params()
	tool, args := m.Name(), params.Get("arguments").NonNull()
	if m.Method() != lang.ToolsCall {
		tool, args = m.Method(), params
		for _, key := range protocolKeys {
			args = args.With(key, nil)
		}
	}
	req := r.describe(srv.Name, tool)
	req.Call.Args, req.Call.Skill = args, m.Meta(metaSkill).Text()
	req.Call.Inputs, req.RequestState = params.Get("inputResponses").NonNull(), params.Get("requestState").NonNull()
	req.Receipt = r.Header.Get(headerApproval)
	return req
}

// withRedactions returns the call with its arguments and inputs replaced by their redacted copies.
func withRedactions(m wire.Message, result enforce.Result) wire.Message {
	switch args := result.Args; {
	case args == nil:
	case m.Method() == lang.ToolsCall:
		m = m.Set(args, "params", "arguments")
	default:
		for _, key := range protocolKeys {
			args = args.With(key, m.Params().Get(key))
		}
		m = m.Set(args, "params")
	}
	if result.Inputs != nil {
		m = m.Set(result.Inputs, "params", "inputResponses")
	}
	return m
}
