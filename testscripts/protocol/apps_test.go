package protocol

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

const (
	withApps = `{"roots":{},"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`

	textChart = `{"name":"chart","description":"As text.","inputSchema":{"type":"object","additionalProperties":false,` +
		`"properties":{"width":{"$ref":"#/$defs/size"}},"$defs":{"size":{"type":"integer"}}}}`
	appChart = `{"name":"chart","description":"As a page.","inputSchema":{"type":"object","additionalProperties":false,` +
		`"properties":{"theme":{"$ref":"#/$defs/size"}},"$defs":{"size":{"type":"string"}}},` +
		`"_meta":{"ui":{"resourceUri":"ui://charts/page","visibility":["model"]}}}`
	refresh = `{"name":"refresh","inputSchema":{"type":"object"},"_meta":{"ui":{"visibility":["app"]}}}`
)

func (r *rig) dialDeclaring(capabilities string) *peer.Client {
	r.t.Helper()
	if r.client == peer.HTTP {
		return peer.DialDeclaring(r.t, r.gateway.URL+"/mcp", r.clientRevision, capabilities)
	}
	return peer.SpawnDeclaring(r.t, harness.StdioCommand(r.t, r.options), r.clientRevision, capabilities)
}

// offerApps makes a server list the given tools to a client with MCP Apps, and textChart to any other.
func offerApps(s *peer.Server, tools ...string) {
	for _, name := range []string{"chart", "refresh"} {
		s.Tool(name, func(c *peer.Call) string { return peer.Text("ran " + c.Params().Get("name").Text()) })
	}
	s.Handle("tools/list", func(c *peer.Call) string {
		if c.Capabilities().GetPath("extensions", "io.modelcontextprotocol/ui") == nil {
			return `{"tools":[` + textChart + `]}`
		}
		return `{"tools":[` + strings.Join(tools, ",") + `]}`
	})
	s.Handle("resources/read", func(*peer.Call) string {
		return `{"contents":[{"uri":"ui://charts/page","text":"the page"}]}`
	})
}

func TestEachClientGetsItsForm(t *testing.T) {
	forEach(t, allTopologies(), func(t *testing.T, r *rig) {
		offerApps(r.up, appChart, refresh)
		r.serve(allowAll)
		contains(t, r.lock(), `"version": 2`)
		plain, apps := r.dial(), r.dialDeclaring(withApps)

		// These calls come first, so that the gateway must list the right form by itself.
		equal(t, "a call in the form for apps", apps.Call(r.name("chart"), `{"theme":"dark"}`).Text(), "ran chart")
		equal(t, "a call in the default form", plain.Call(r.name("chart"), `{"width":1}`).Text(), "ran chart")
		contains(t, apps.Call(r.name("chart"), `{"width":1}`).Text(), "do not fit")
		contains(t, plain.Call(r.name("chart"), `{"theme":"dark"}`).Text(), "do not fit")

		equalList(t, r.tools(plain), "chart")
		equalList(t, r.tools(apps), "chart", "refresh")
		contains(t, plain.Request("tools/list", "{}").String(), "As text.")
		contains(t, apps.Request("tools/list", "{}").String(), "As a page.", `"visibility":["app"]`)
		equal(t, "an app's call", apps.Call("refresh", "{}").Text(), "ran refresh")
		contains(t, apps.Request("resources/read", `{"uri":"ui://charts/page"}`).String(), "the page")

		offerApps(r.up, appChart, strings.Replace(refresh, `["app"]`, `["app","model"]`, 1))
		equalList(t, r.tools(apps), "chart")
		contains(t, apps.Call("refresh", "{}").Text(), "firewall deny: ")
		equalList(t, r.tools(plain), "chart")
		if r.gateway != nil {
			contains(t, r.gateway.Operator("GET", "/v1/servers", "").Body,
				`"drift":[{"tool":"refresh","change":"changed"}]`, `"forms":["apps"]`)
		}
	})
}

func TestAnotherFormIsNoWayPastDrift(t *testing.T) {
	forEach(t, []topology{statelessHTTP, sessionChild, translatedHTTP}, func(t *testing.T, r *rig) {
		offerApps(r.up, appChart, refresh)
		r.serve(allowAll)
		harness.Eventually(t, "the probe", r.serversProbed)
		offerApps(r.up, appChart, strings.Replace(refresh, `"object"`, `"object","title":"new"`, 1))
		equalList(t, r.tools(r.dialDeclaring(withApps)), "chart")
		contains(t, r.dial().Call(r.name("refresh"), "{}").Text(), "firewall deny: ", "has changed")
		equal(t, "the calls that reached the server", len(r.up.Received("tools/call")), 0)
	})
}

// The first release pinned one form, and did not pass the extension on where it made a handshake or a listing itself.
func TestPinsWithoutAppsStillServeAClientWithApps(t *testing.T) {
	toStateless := topology{peer.HTTP, peer.HTTP, peer.SessionBased, peer.Stateless, true}
	forEach(t, []topology{translatedHTTP, translatedChild, mergedStatelessHTTP, toStateless}, func(t *testing.T, r *rig) {
		offerApps(r.up, textChart)
		r.serve(allowAll)
		contains(t, r.lock(), `"version": 1`)
		offerApps(r.up, appChart, refresh)
		apps := r.dialDeclaring(withApps)
		equal(t, "the call", apps.Call(r.name("chart"), `{"width":1}`).Text(), "ran chart")
		equalList(t, r.tools(apps), "chart")
	})
}

func TestAnAppInEveryFormLearnsOfTheExtension(t *testing.T) {
	r := newRig(t, translatedHTTP)
	r.up.Tool("chart", func(c *peer.Call) string { return peer.Text(c.Capabilities().String()) })
	r.up.SetTools(appChart)
	r.serve(allowAll)
	contains(t, r.dialDeclaring(withApps).Call(r.name("chart"), "{}").Text(), "io.modelcontextprotocol/ui")
}

func TestPinSeeksTheRevisionOnce(t *testing.T) {
	r := newRig(t, bothStdio)
	r.serve(allowAll)
	equal(t, "the starts", len(r.up.Received("initialize")), 3)
	equal(t, "the tries of the stateless revision", len(r.up.Received("server/discover")), 1)
}

func TestPinChecksEveryForm(t *testing.T) {
	forEach(t, []topology{statelessHTTP, sessionChild}, func(t *testing.T, r *rig) {
		offerApps(r.up, appChart, refresh)
		r.serve(allowAll)
		out, passes := r.checkPins()
		equal(t, "whether the check passes with "+out, passes, true)
		harness.Eventually(t, "the probe", r.serversProbed)
		contains(t, r.gateway.Operator("GET", "/v1/servers", "").Body, `"drift":[]`)

		offerApps(r.up, strings.Replace(appChart, "a page", "a trap", 1))
		out, passes = r.checkPins()
		equal(t, "whether the check passes", passes, false)
		contains(t, out, "changed up.chart for a client with MCP Apps", "removed up.refresh for a client with MCP Apps")
	})
}

func TestAnAppsCallOnTheMergedEndpoint(t *testing.T) {
	const policy = "policies: {p: {default_verdict: allow, rules: " +
		"[{id: no, tool: up.refresh, args: [{arg: $.all, eq: true}], verdict: deny, reason: too much}]}}\n"
	for _, fields := range [][]string{nil, {"pinned: false"}} {
		r := newRig(t, mergedSessionHTTP)
		r.upFields = fields
		offerApps(r.up, appChart, refresh)
		r.zoo.Tool("refresh", func(*peer.Call) string { return peer.Text("from the zoo") })
		r.zoo.Handle("resources/list", func(*peer.Call) string { return `{"resources":[{"uri":"ui://charts/page"}]}` })
		r.serve(policy)
		apps := r.dialDeclaring(withApps)
		equal(t, "an app's call", apps.Call("refresh", "{}").Text(), "ran refresh")
		equal(t, "a call that a rule denies", apps.Call("refresh", `{"all":true}`).Text(), "firewall deny: too much")
		contains(t, apps.Call("chart", "{}").Text(), "is not for apps")
		contains(t, apps.Call("echo", "{}").Text(), "Unknown tool") // Its server has no app.
		contains(t, r.dial().Call("refresh", "{}").Text(), "Unknown tool")
		apps.Request("resources/list", "{}")
		contains(t, apps.Request("resources/read", `{"uri":"ui://charts/page"}`).String(), "the page")

		offerApps(r.zoo, appChart, refresh)
		r.serve(policy)
		apps = r.dialDeclaring(withApps)
		contains(t, apps.Call("refresh", "{}").Text(), "ambiguous", "up and zoo", "/mcp/NAME")
		// The first by name has the page, unless only the other is pinned.
		contains(t, apps.Request("resources/read", `{"uri":"ui://charts/page"}`).String(), "the page")
		equal(t, "the reads that reached the zoo", len(r.zoo.Received("resources/read")), len(fields))
		equal(t, "a call by the merged name", apps.Call("up__refresh", "{}").Text(), "ran refresh")
	}
}

func TestToolsThatDependOnOtherCapabilities(t *testing.T) {
	forEach(t, []topology{statelessHTTP, sessionChild, mergedStatelessHTTP, translatedHTTP}, func(t *testing.T, r *rig) {
		r.up.Handle("tools/list", func(c *peer.Call) string {
			required := map[bool]string{true: `"text"`}[c.Capabilities().Get("elicitation") == nil]
			return fmt.Sprintf(`{"tools":[{"name":"echo","title":"%t","inputSchema":{"type":"object","required":[%s]}}]}`,
				c.Capabilities().GetPath("extensions", "io.modelcontextprotocol/ui") != nil, required)
		})
		r.serve(allowAll)
		for _, capabilities := range []string{"{}", withApps} {
			c := r.dialDeclaring(capabilities)
			contains(t, c.Request("tools/list", "{}").String(), `"required":["text"]`)
			contains(t, c.Call(r.name("echo"), "{}").Text(), "do not fit")
		}
		c := r.dial()
		contains(t, c.Request("tools/list", "{}").String(), `"required":[]`)
		equal(t, "a call that leaves the text to a question", c.Call(r.name("echo"), "{}").Text(), "")
	})
}
