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

// A path is one way from a client to a server.
type path struct {
	client, server       peer.Transport
	clientEra, serverEra string
	merged               bool
}

func (p path) String() string {
	return fmt.Sprintf("%s-%s_to_%s-%s%s", p.client, p.clientEra[:4], p.server, p.serverEra[:4], map[bool]string{true: "_merged"}[p.merged])
}

var (
	transports = []peer.Transport{peer.HTTP, peer.Stdio}
	eras       = []string{peer.Modern, peer.Session}

	modernHTTP   = path{peer.HTTP, peer.HTTP, peer.Modern, peer.Modern, false}
	sessionHTTP  = path{peer.HTTP, peer.HTTP, peer.Session, peer.Session, false}
	modernChild  = path{peer.HTTP, peer.Stdio, peer.Modern, peer.Modern, false}
	sessionChild = path{peer.HTTP, peer.Stdio, peer.Session, peer.Session, false}
	bothStdio    = path{peer.Stdio, peer.Stdio, peer.Session, peer.Session, false}
	bridged      = path{peer.HTTP, peer.Stdio, peer.Modern, peer.Session, true}
)

// allPaths lists every transport and era on each side. Only a merged endpoint crosses eras.
func allPaths() (paths []path) {
	for _, client := range transports {
		for _, server := range transports {
			for _, era := range eras {
				paths = append(paths, path{client, server, era, era, false})
				for _, serverEra := range eras {
					paths = append(paths, path{client, server, era, serverEra, true})
				}
			}
		}
	}
	return paths
}

func over(t *testing.T, paths []path, test func(*testing.T, *rig)) {
	for _, p := range paths {
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, p))
		})
	}
}

// A rig is a gateway in front of the server "up" and, if merged, of "zoo" too.
type rig struct {
	path
	t       *testing.T
	up, zoo *peer.Server
	more    []string // of up's entry in the policy
	options harness.Options
	gateway *harness.Gateway // nil for a stdio client
	log     func() string
}

func newRig(t *testing.T, p path) *rig {
	r := &rig{path: p, t: t, up: peer.NewServer(t, p.server, p.serverEra)}
	r.up.Tool("echo", func(c *peer.Call) string { return peer.Text(c.Arg("text").Text()) })
	if p.merged {
		r.zoo = peer.NewServer(t, peer.HTTP, peer.Modern)
		r.zoo.Tool("echo", func(*peer.Call) string { return peer.Text("from the zoo") })
	}
	return r
}

const allowAll = "policies: {p: {default_verdict: allow}}\n"

func (r *rig) policy(rest string) string {
	text := "version: 1\nservers:\n  up: " + r.up.Config(r.more...) + "\n"
	if r.zoo != nil {
		text += "  zoo: " + r.zoo.Config() + "\n"
	}
	return text + rest
}

// serve pins the servers as they are now, and starts the gateway unless its client will.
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
		return peer.Dial(r.t, r.gateway.URL+"/mcp", r.clientEra, headers...)
	}
	cmd := harness.StdioCommand(r.t, r.options)
	r.log = cmd.Stderr.(fmt.Stringer).String
	return peer.Spawn(r.t, cmd, r.clientEra)
}

func (r *rig) start(policy string, args ...string) *peer.Client {
	r.t.Helper()
	r.serve(policy, args...)
	return r.dial()
}

// lookedAt reports whether the gateway has tried its servers.
func (r *rig) lookedAt() bool {
	return !strings.Contains(r.gateway.Operator("GET", "/v1/servers", "").Body, "unknown")
}

// name returns what the client calls one of up's tools.
func (r *rig) name(tool string) string { return map[bool]string{true: "up__"}[r.merged] + tool }

// tools returns the client's list of up's tools, by up's names.
func (r *rig) tools(c *peer.Client) []string {
	r.t.Helper()
	names := slices.DeleteFunc(c.Tools(), func(name string) bool { return name == "zoo__echo" })
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], r.name(""))
	}
	return names
}

// subscribe makes sure that the client hears of changes, and that the server knows.
func (r *rig) subscribe(c *peer.Client, filter string) {
	r.t.Helper()
	if r.clientEra == peer.Modern {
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

func lists(t *testing.T, got []string, want ...string) {
	t.Helper()
	equal(t, "the list", strings.Join(got, " "), strings.Join(want, " "))
}
