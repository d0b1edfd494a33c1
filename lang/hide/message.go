package hide

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// The members of a protocol are never hidden, or $..id, $..type and $..text would break every message. Any member that
// this file does not know is data.

const structuredContent = "structuredContent"

// message hides the fields in a JSON-RPC message, or in a result as a hook, the relay or a test has it.
func (h *hider) message(v *jsonval.Value) *jsonval.Value {
	if v.Get("jsonrpc") == nil {
		return h.result(v, !h.source.Failed)
	}
	return h.members(v, func(key string, member *jsonval.Value) *jsonval.Value {
		switch key {
		case "jsonrpc", "id", "method":
			return member
		case "params":
			if v.Get("id") != nil { // A server's request has schemas and settings, and data only in its texts.
				return h.data(member, nil)
			}
			return h.body(member, false)
		case "error":
			return h.body(member, false)
		case "result":
			return h.body(member, !h.source.Failed)
		}
		return nil
	})
}

// members maps an object's members by f, which gets each key in lower case. If f returns nil, the member is data.
func (h *hider) members(v *jsonval.Value, f func(key string, member *jsonval.Value) *jsonval.Value) *jsonval.Value {
	if v.Kind() != jsonval.Object {
		return h.root(v)
	}
	return v.MapChildren(func(m jsonval.Member) jsonval.Member {
		if known := f(match.Fold(m.Key), m.Value); known != nil {
			return jsonval.Field(m.Key, known)
		}
		return h.root(jsonval.NewObject(m)).Child(0)
	})
}

func each(list *jsonval.Value, f func(*jsonval.Value) *jsonval.Value) *jsonval.Value {
	if list.Kind() != jsonval.Array {
		return f(list)
	}
	return list.MapChildren(func(m jsonval.Member) jsonval.Member { return jsonval.Member{Value: f(m.Value)} })
}

// body hides the fields in the result, the error or the params of an MCP message, or in a task.
func (h *hider) body(v *jsonval.Value, succeeded bool) *jsonval.Value {
	if v.Kind() != jsonval.Object {
		return h.result(v, succeeded)
	}
	succeeded = succeeded && !v.Get("isError").True()
	return h.members(v, func(key string, member *jsonval.Value) *jsonval.Value {
		switch key {
		case "requeststate", "nextcursor", "progresstoken", "taskid", "uri": // the client must get these as they are
			return member
		case "resulttype", "cachescope", "ttl", "ttlms", "status", "statusmessage", "createdat", "lastupdatedat",
			"pollinterval", "pollintervalms", "inputrequests", "code", "message", "progress", "total", "level", "logger",
			"role":
			return h.data(member, nil)
		case "data":
			return h.root(member)
		case "error":
			return h.body(member, false)
		case "result", "task", "tasks":
			return each(member, func(task *jsonval.Value) *jsonval.Value { return h.body(task, !h.source.Failed) })
		case "messages":
			return each(member, func(message *jsonval.Value) *jsonval.Value { return h.body(message, succeeded) })
		}
		return h.resultMember(key, member, succeeded)
	})
}

// result hides the fields in a result that has no JSON-RPC around it.
func (h *hider) result(v *jsonval.Value, succeeded bool) *jsonval.Value {
	switch {
	case v.Kind() == jsonval.String, isBlockList(v):
		return h.content(v, succeeded)
	case isMCPResult(v):
		succeeded = succeeded && !v.Get("isError").True()
		return h.members(v, func(key string, member *jsonval.Value) *jsonval.Value {
			return h.resultMember(key, member, succeeded)
		})
	case v.Kind() == jsonval.Object && (v.Get("llmContent") != nil || h.source.Wrapped):
		return h.report(v, succeeded && v.Get("error").NonNull() == nil)
	}
	return h.root(v)
}

func isMCPResult(v *jsonval.Value) bool {
	return v.Get(structuredContent) != nil || isBlockList(v.Get("content")) || v.Get("contents").At(0).Get("uri") != nil
}

// resultMember returns nil for a member that MCP's results do not have.
func (h *hider) resultMember(key string, v *jsonval.Value, succeeded bool) *jsonval.Value {
	switch key {
	case "structuredcontent":
		return h.root(v)
	case "content":
		return h.content(v, succeeded)
	case "contents":
		return each(v, func(resource *jsonval.Value) *jsonval.Value { return h.block(resource, succeeded) })
	case "iserror":
		return h.data(v, nil)
	case "_meta":
		return h.members(v, func(key string, member *jsonval.Value) *jsonval.Value {
			if key == "progresstoken" || strings.HasPrefix(key, "io.modelcontextprotocol/") || strings.HasPrefix(key, "mcpfw/") {
				return member
			}
			return nil
		})
	}
	return nil
}

// reportKeys are the members that coding agents put beside a tool's output. An agent ignores a replacement in which one of
// them has another type. Any other member may be data, since a tool of any name may return a record.
var reportKeys = strings.Fields("type mode interrupted isimage nooutputexpected numlines startline totallines numfiles " +
	"nummatches truncated bytes durationms durationseconds")

// report hides the fields in an agent's report.
func (h *hider) report(v *jsonval.Value, succeeded bool) *jsonval.Value {
	return h.members(v, func(key string, member *jsonval.Value) *jsonval.Value {
		switch key {
		case "llmcontent", "stdout", "output", "content", "result", "text", "base64":
			return h.result(member, succeeded)
		case "file":
			if member.Kind() == jsonval.Object {
				return h.report(member, succeeded)
			}
		}
		isStatus := key == "code" && v.Get("codeText") != nil // of a page that Claude Code has fetched
		if member.Kind() < jsonval.Array && (isStatus || slices.Contains(reportKeys, key)) {
			return h.data(member, nil)
		}
		return nil
	})
}

var (
	textTypes  = []string{"text", "input_text", "output_text", "resource", "resource_link"}
	mediaTypes = []string{
		"image", "audio", "document", "search_result", "image_url", "input_image", "input_audio", "input_file", "file",
	}
	// A block has one of these. A record that merely has a type such as "file" does not.
	blockKeys = []string{
		"text", "resource", "uri", "data", "source", "image_url", "input_audio", "file_id", "file_data", "file_url",
	}
)

// isBlockList reports whether v is a list of content, as MCP and the model providers have it.
func isBlockList(v *jsonval.Value) bool {
	return v.Kind() == jsonval.Array && v.Len() > 0 && !v.HasChild(func(m jsonval.Member) bool {
		block, kind := m.Value, m.Value.Get("type").Text()
		if kind == "" { // Gemini's parts, and the output of OpenAI's shell
			isPart := block.Len() == 1 && (block.Get("text") != nil || isMedia(block))
			return !isPart && (block.Get("stdout") == nil || block.Get("outcome") == nil)
		}
		isKnown := slices.Contains(textTypes, kind) || slices.Contains(mediaTypes, kind)
		return !isKnown || !slices.ContainsFunc(blockKeys, func(key string) bool { return block.Get(key) != nil })
	})
}

func isMedia(block *jsonval.Value) bool {
	return slices.Contains(mediaTypes, block.Get("type").Text()) || block.Get("inlineData") != nil
}

// content hides the fields in a text, a block, or a list of those.
func (h *hider) content(v *jsonval.Value, succeeded bool) *jsonval.Value {
	return each(v, func(item *jsonval.Value) *jsonval.Value { return h.block(item, succeeded) })
}

// block hides the fields in a text, a block of content or a resource.
func (h *hider) block(v *jsonval.Value, succeeded bool) *jsonval.Value {
	if v.Kind() == jsonval.String {
		return h.text(v, nil, succeeded)
	}
	h.notJSON = h.notJSON || succeeded && isMedia(v)
	return h.members(v, func(key string, member *jsonval.Value) *jsonval.Value {
		switch key {
		case "text", "stdout", "resource":
			return h.block(member, succeeded)
		case "blob":
			return h.blob(member, succeeded)
		case "type", "uri", "mimetype", "annotations", "size", "icons", "cache_control", "outcome":
			return h.data(member, nil)
		case "_meta":
			return h.resultMember(key, member, succeeded)
		}
		return nil
	})
}

// blob hides the fields in a resource that is sent as base64.
func (h *hider) blob(v *jsonval.Value, succeeded bool) *jsonval.Value {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(v.Text(), "=\r\n"))
	if err != nil || v.Kind() != jsonval.String || !utf8.Valid(data) {
		h.notJSON = h.notJSON || succeeded
		return h.root(v)
	}
	if hidden := h.hideIn(string(data), nil, succeeded); hidden != string(data) {
		return jsonval.NewString(base64.StdEncoding.EncodeToString([]byte(hidden)))
	}
	return v
}
