package protocol

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func specification(t *testing.T) string {
	return filepath.Join(testenv.Shared(t), "data", "mcp-2026-07-28")
}

// methods maps the start of a request, result or notification type's name to its method.
var methods = map[string]string{
	"CallTool": "tools/call", "Complete": "completion/complete", "Discover": "server/discover", "GetPrompt": "prompts/get",
	"ListPrompts": "prompts/list", "ListResourceTemplates": "resources/templates/list", "ListResources": "resources/list",
	"ListTools": "tools/list", "ReadResource": "resources/read", "SubscriptionsListen": "subscriptions/listen",
	"Paginated": "tools/list", "InputRequired": "tools/call",
	"LoggingMessage": "notifications/message", "Progress": "notifications/progress",
	"ResourceUpdated": "notifications/resources/updated",
}

// fragments says how to embed each other type of example in a request or a result.
var fragments = []struct {
	types          *regexp.Regexp
	method, params string
	result         string
}{
	{
		regexp.MustCompile(`^(Audio|Image|Text)Content$|^EmbeddedResource$|^ResourceLink$`),
		"tools/call", "", `{"content":[%s]}`,
	},
	{regexp.MustCompile(`ResourceContents$`), "resources/read", "", `{"contents":[%s]}`},
	{regexp.MustCompile(`^Resource$`), "resources/list", "", `{"resources":[%s]}`},
	{regexp.MustCompile(`^Tool$`), "tools/list", "", `{"tools":[%s]}`},
	{regexp.MustCompile(`^ServerCapabilities$`), "server/discover", "", `{"capabilities":%s}`},
	{regexp.MustCompile(`^InputRequests$`), "tools/call", "", `{"resultType":"input_required","inputRequests":%s}`},
	{
		regexp.MustCompile(`^(CreateMessage|Elicit|ListRoots)Request$`),
		"tools/call", "", `{"resultType":"input_required","inputRequests":{"q":%s}}`,
	},
	{
		regexp.MustCompile(`^(CreateMessage|Elicit)Request.*Params$`),
		"tools/call", "", `{"resultType":"input_required","inputRequests":{"q":{"params":%s}}}`,
	},
	{
		regexp.MustCompile(`Schema$|^ModelPreferences$|^SamplingMessage$|^Tool(Use|Result)Content$`),
		"tools/call", "", `{"resultType":"input_required","inputRequests":{"q":{"params":{"part":%s}}}}`,
	},
	{regexp.MustCompile(`^InputResponses$`), "tools/call", `{"name":"t","inputResponses":%s}`, ""},
	{
		regexp.MustCompile(`^(CreateMessage|Elicit|ListRoots)Result$`),
		"tools/call", `{"name":"t","inputResponses":{"q":%s}}`, "",
	},
	{regexp.MustCompile(`^Root$`), "tools/call", `{"name":"t","inputResponses":{"q":{"roots":[%s]}}}`, ""},
	{
		regexp.MustCompile(`^ClientCapabilities$`), "tools/call",
		`{"name":"t","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
			`"io.modelcontextprotocol/clientCapabilities":%s}}`, "",
	},
}

const plainParams = `{"name":"t","uri":"a://b",` +
	`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}`

// An exchange is a client's message and the server's reply: an optional notification, then a response.
type exchange struct{ request, notification, response string }

var typeName = regexp.MustCompile(
	`^(.*?)(Request|RequestParams|Result|ResultResponse|Notification|NotificationParams|Error)?$`)

func exchangeFor(t *testing.T, kind, text string) exchange {
	example, name := jsonval.MustParse(text), typeName.FindStringSubmatch(kind)
	method, params := cmp.Or(methods[name[1]], "tools/call"), plainParams
	body := `"result":{"resultType":"complete","tools":[],"prompts":[],"resources":[],"resourceTemplates":[]}`
	var out exchange
	id := cmp.Or(example.Get("id"), jsonval.NewInt(1)).String()
	switch role := name[2]; {
	case kind == "CancelledNotification":
		return exchange{request: text}
	case kind == "CancelledNotificationParams":
		return exchange{request: `{"jsonrpc":"2.0","method":"notifications/cancelled","params":` + text + `}`}
	case role == "Notification":
		out.notification = text
	case role == "NotificationParams":
		method, out.notification = "tools/call", fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, text)
	case role == "ResultResponse", role == "Error" && example.Get("jsonrpc") != nil:
		out.response = text
	case role == "Error":
		body = `"error":` + text
	case methods[name[1]] != "" && role == "Request":
		out.request = text
	case methods[name[1]] != "" && role == "RequestParams":
		params = text
	case methods[name[1]] != "" && role == "Result":
		body = `"result":` + text
	default:
		method = ""
		for _, f := range fragments {
			if f.types.MatchString(kind) {
				method = f.method
				if f.params != "" {
					params = fmt.Sprintf(f.params, text)
				} else {
					body = `"result":` + fmt.Sprintf(f.result, text)
				}
			}
		}
		if method == "" {
			t.Fatalf("no message is known to hold a %s", kind)
		}
	}
	if out.notification != "" {
		method = "tools/call"
	}
	if given := jsonval.MustParse(params); given.Get("_meta") == nil {
		params = given.With("_meta", jsonval.MustParse(plainParams).Get("_meta")).String()
	}
	out.request = cmp.Or(out.request, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	out.response = cmp.Or(out.response, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, id, body))
	return out
}

func oneLine(text string) string { return strings.NewReplacer("\r", "", "\n", "").Replace(text) }

func TestEveryExamplePassesUnchanged(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(specification(t), "examples", "*", "*.json"))
	if len(files) < 100 {
		t.Fatalf("found only %d examples", len(files))
	}
	r := newRig(t, statelessHTTP)
	r.upFields = []string{"pinned: false"}
	c := r.start("policies: {p: {default_verdict: allow, output: {secrets: block, pii: redact}}}")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Join(filepath.Base(filepath.Dir(file)), filepath.Base(file))
		ex := exchangeFor(t, filepath.Dir(name), strings.TrimSpace(string(data)))
		request := jsonval.MustParse(ex.request)
		method := request.Get("method").Text()
		answer := func(call *peer.Call) string {
			if ex.notification == "" {
				_, _ = call.Writer.Write([]byte(ex.response))
				return ""
			}
			call.Send(oneLine(ex.notification))
			call.Send(oneLine(ex.response))
			return ""
		}
		r.up.Handle(method, answer)
		r.up.Handle(method+" "+request.Get("params").Get("name").Text(), answer)
		c.Send(ex.request)
		response := ex.response // a copy, since the handler may still be reading ex
		if ex.notification != "" {
			notified := c.Expect(jsonval.MustParse(ex.notification).Get("method").Text())
			equal(t, name, notified.String(), oneLine(ex.notification))
			response = oneLine(response)
		}
		if response != "" {
			equal(t, name, c.Response(request.Get("id").String()).String(), response)
		}
		arrived := false
		for _, call := range r.up.Received(method) {
			arrived = arrived || call.String() == ex.request
		}
		equal(t, "whether the request of "+name+" arrived as it was sent", arrived, true)
	}
}

// TestOwnMessagesMatchTheSchema triggers each kind of message that the gateway writes itself.
func TestOwnMessagesMatchTheSchema(t *testing.T) {
	schemas := jsonschema.NewCompiler()
	wantValid := func(kind string, m peer.Message) {
		t.Helper()
		schema, err := schemas.Compile(filepath.Join(specification(t), "schema.json") + "#/$defs/" + kind)
		if err != nil {
			t.Fatal(err)
		}
		instance, _ := jsonschema.UnmarshalJSON(strings.NewReader(m.String()))
		if err := schema.Validate(instance); err != nil {
			t.Errorf("%s is no %s: %v", m, kind, err)
		}
	}
	result := func(m peer.Message) peer.Message { return peer.Message{Value: m.Result()} }
	specification(t)
	r := newRig(t, translatedChild)
	serverRequest("elicitation/create",
		`{"mode":"url","message":"Sign in","url":"https://id.example/","elicitationId":"e"}`, "")(r)
	r.up.Tool("held", nil)
	r.up.Tool("leak", func(*peer.Call) string { return peer.Text(sample.Secret("jwt")) })
	r.up.Handle("resources/read", func(*peer.Call) string { return `{"contents":[]}` })
	r.up.Handle("resources/list", func(*peer.Call) string { return `{"resources":[{"uri":"a://b","name":"b"}]}` })
	c := r.start(`
policies:
  p:
    default_verdict: allow
    rules: [{id: no, tool: [zoo.echo, prompts/get], verdict: deny}, {id: ask, tool: held, verdict: pending_approval}]
`, "--approval-wait", "1m")

	wantValid("DiscoverResultResponse", c.Request("server/discover", "{}"))
	for kind, method := range map[string]string{
		"Tools": "tools", "Prompts": "prompts", "Resources": "resources", "ResourceTemplates": "resources/templates",
	} {
		wantValid("List"+kind+"ResultResponse", c.Request(method+"/list", "{}"))
	}
	wantValid("ReadResourceResult", result(c.Request("resources/read", `{"uri":"a://b"}`)))
	wantValid("CallToolResult", result(c.Call("zoo__echo", "{}")))
	wantValid("CallToolResult", result(c.Call("up__leak", "{}")))
	wantValid("CallToolResult", result(c.Call("up__echo", `{"text":`+quoted(injection)+`}`)))
	wantValid("InputRequiredResult", result(c.Call("up__elicitation", "{}")))
	wantValid("JSONRPCErrorResponse", c.Request("prompts/get", `{"name":"up__p"}`))
	wantValid("JSONRPCErrorResponse", c.Request("no/such", "{}"))
	wantValid("HeaderMismatchError", c.Request("tools/list", "{}", "Mcp-Method", "ping"))
	future := strings.ReplaceAll(`{"jsonrpc":"2.0","id":"v","method":"tools/list","params":`+plainParams+`}`,
		"2026", "2099")
	c.Send(future, "Mcp-Protocol-Version", "2099-07-28")
	wantValid("UnsupportedProtocolVersionError", c.Response(`"v"`))
	c.Send("{")
	wantValid("JSONRPCErrorResponse", c.Response("null"))

	listen := c.Start("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)
	wantValid("SubscriptionsAcknowledgedNotification", c.Expect("notifications/subscriptions/acknowledged"))
	r.up.Broadcast("notifications/tools/list_changed", "{}")
	wantValid("ToolListChangedNotification", c.Expect("notifications/tools/list_changed"))
	held := c.Start("tools/call", `{"name":"up__held","_meta":{"progressToken":1}}`)
	wantValid("ProgressNotification", c.Expect("notifications/progress"))
	r.gateway.Stop()
	wantValid("CallToolResult", result(c.Response(held)))
	wantValid("SubscriptionsListenResultResponse", c.Response(listen))

	requests := map[string]string{
		"server/discover": "DiscoverRequest", "tools/list": "ListToolsRequest",
		"subscriptions/listen": "SubscriptionsListenRequest",
	}
	for method, kind := range requests {
		wantValid(kind, peer.Message{Value: r.zoo.Received(method)[0].Value})
	}
}
