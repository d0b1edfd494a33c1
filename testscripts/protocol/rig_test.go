// Package protocol tests the built gateway between scripted clients and servers.
package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// A topology is the transport and the protocol revision on each side of the gateway.
type topology struct {
	client, server                 peer.Transport
	clientRevision, serverRevision string
	merged                         bool // the client uses the merged endpoint
}

func (p topology) String() string {
	return fmt.Sprintf("%s-%s_to_%s-%s%s", p.client, p.clientRevision[:4],
		p.server, p.serverRevision[:4], map[bool]string{true: "_merged"}[p.merged])
}

var (
	transports = []peer.Transport{peer.HTTP, peer.Stdio}
	revisions  = []string{peer.Stateless, peer.SessionBased}

	statelessHTTP   = topology{peer.HTTP, peer.HTTP, peer.Stateless, peer.Stateless, false}
	sessionHTTP     = topology{peer.HTTP, peer.HTTP, peer.SessionBased, peer.SessionBased, false}
	statelessChild  = topology{peer.HTTP, peer.Stdio, peer.Stateless, peer.Stateless, false}
	sessionChild    = topology{peer.HTTP, peer.Stdio, peer.SessionBased, peer.SessionBased, false}
	bothStdio       = topology{peer.Stdio, peer.Stdio, peer.SessionBased, peer.SessionBased, false}
	translatedChild = topology{peer.HTTP, peer.Stdio, peer.Stateless, peer.SessionBased, true}

	stdioToHTTP          = topology{peer.Stdio, peer.HTTP, peer.SessionBased, peer.SessionBased, false}
	translatedHTTP       = topology{peer.HTTP, peer.HTTP, peer.Stateless, peer.SessionBased, true}
	mergedStatelessHTTP  = topology{peer.HTTP, peer.HTTP, peer.Stateless, peer.Stateless, true}
	mergedStatelessChild = topology{peer.HTTP, peer.Stdio, peer.Stateless, peer.Stateless, true}
	mergedSessionHTTP    = topology{peer.HTTP, peer.HTTP, peer.SessionBased, peer.SessionBased, true}
	mergedSessionChild   = topology{peer.HTTP, peer.Stdio, peer.SessionBased, peer.SessionBased, true}

	sessionSSE    = topology{peer.HTTP, peer.SSE, peer.SessionBased, peer.SessionBased, false}
	stdioToSSE    = topology{peer.Stdio, peer.SSE, peer.SessionBased, peer.SessionBased, false}
	translatedSSE = topology{peer.HTTP, peer.SSE, peer.Stateless, peer.SessionBased, true}
)

// allTopologies lists every transport and revision on each side. Only a merged endpoint translates between revisions.
func allTopologies() (topologies []topology) {
	for _, client := range transports {
		topologies = append(topologies, topology{client, peer.SSE, peer.SessionBased, peer.SessionBased, false})
		for _, revision := range revisions {
			topologies = append(topologies, topology{client, peer.SSE, revision, peer.SessionBased, true})
		}
		for _, server := range transports {
			for _, revision := range revisions {
				topologies = append(topologies, topology{client, server, revision, revision, false})
				for _, serverRevision := range revisions {
					topologies = append(topologies, topology{client, server, revision, serverRevision, true})
				}
			}
		}
	}
	return topologies
}

// forEach runs a test in each topology, in parallel.
func forEach(t *testing.T, topologies []topology, test func(*testing.T, *rig)) {
	for _, p := range topologies {
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, p))
		})
	}
}

// A rig is a gateway in front of the server "up". A merged endpoint also has the server "zoo".
type rig struct {
	topology
	t        *testing.T
	up, zoo  *peer.Server
	upFields []string // extra fields for the entry of "up" in the policy
	options  harness.Options
	gateway  *harness.Gateway // nil for a stdio client
	log      func() string
}

func newRig(t *testing.T, p topology) *rig {
	r := &rig{topology: p, t: t, up: peer.NewServer(t, p.server, p.serverRevision)}
	r.up.Tool("echo", func(c *peer.Call) string { return peer.Text(c.Arg("text").Text()) })
	if p.merged {
		r.zoo = peer.NewServer(t, peer.HTTP, peer.Stateless)
		r.zoo.Tool("echo", func(*peer.Call) string { return peer.Text("from the zoo") })
	}
	return r
}

const allowAll = "policies: {p: {default_verdict: allow}}\n"

func (r *rig) policy(rest string) string {
	text := "version: 1\nservers:\n  up: " + r.up.Config(r.upFields...) + "\n"
	if r.zoo != nil {
		text += "  zoo: " + r.zoo.Config() + "\n"
	}
	return text + rest
}

// serve pins the servers as they are now, and starts the gateway. A stdio client starts its own gateway, in dial.
func (r *rig) serve(policy string, args ...string) {
	r.t.Helper()
	r.options.Policy = harness.Dir(r.t, map[string]string{"policy.yaml": r.policy(policy)})
	r.options.Args, r.options.State = args, r.t.TempDir()
	harness.Run(r.t, "pin", r.options.Policy)
	if r.client == peer.HTTP {
		r.gateway = harness.Start(r.t, r.options)
		r.log = r.gateway.Log
	}
}

func (r *rig) dial(headers ...string) *peer.Client {
	r.t.Helper()
	if r.client == peer.HTTP {
		return peer.Dial(r.t, r.gateway.URL+"/mcp", r.clientRevision, headers...)
	}
	cmd := harness.StdioCommand(r.t, r.options)
	r.log = cmd.Stderr.(fmt.Stringer).String
	return peer.Spawn(r.t, cmd, r.clientRevision)
}

func (r *rig) start(policy string, args ...string) *peer.Client {
	r.t.Helper()
	r.serve(policy, args...)
	return r.dial()
}

// serversProbed reports whether the gateway has made its first contact with each server.
func (r *rig) serversProbed() bool {
	return !strings.Contains(r.gateway.Operator("GET", "/v1/servers", "").Body, "unknown")
}

// name returns the client's name for a tool of the server "up".
func (r *rig) name(tool string) string { return map[bool]string{true: "up__"}[r.merged] + tool }

// tools returns the tools of "up" that the client is offered, under the server's own names.
func (r *rig) tools(c *peer.Client) []string {
	r.t.Helper()
	names := slices.DeleteFunc(c.Tools(), func(name string) bool { return name == "zoo__echo" })
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], r.name(""))
	}
	return names
}

// subscribe subscribes the client to changes, and waits until the server has a listener.
func (r *rig) subscribe(c *peer.Client, filter string) {
	r.t.Helper()
	if r.clientRevision == peer.Stateless {
		c.Start("subscriptions/listen", `{"notifications":`+cmp.Or(filter, `{"toolsListChanged":true}`)+`}`)
		c.Expect("notifications/subscriptions/acknowledged")
	}
	harness.Eventually(r.t, "the server to have a listener", func() bool { return r.up.Listeners() > 0 })
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %.600s", want, got)
		}
	}
}

func equalList(t *testing.T, got []string, want ...string) {
	t.Helper()
	equal(t, "the list", strings.Join(got, " "), strings.Join(want, " "))
}
