package protocol

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

const notice = "mcpfw_notice"

func (r *rig) lock() string {
	return string(must.Get(os.ReadFile(filepath.Join(r.options.Policy, "mcpfw.lock.json"))))
}

// checkPins returns what `pin --check` prints, and whether it passes.
func (r *rig) checkPins() (string, bool) {
	out, err := harness.Command(r.t, "pin", "--check", r.options.Policy).CombinedOutput()
	return string(out), err == nil
}

// The first release wrote the lock file and the bundle in this folder. Never regenerate them.
const release1 = "testdata/release1"

func TestAnotherOrderMatchesWhatTheFirstReleasePinned(t *testing.T) {
	r := newRig(t, sessionHTTP)
	t.Setenv("UP_URL", r.up.URL)
	r.up.SetTools(`{"name":"echo","inputSchema":{"type":"object","required":["mode","text"],` +
		`"properties":{"text":{"type":["null","string"]},"mode":{"enum":["a","z"]}}}}`)
	contains(t, harness.Run(t, "pin", "--check", release1), "is up to date")
	for _, policy := range []string{release1, release1 + "/bundle.json"} {
		r.gateway = harness.Start(t, harness.Options{Policy: policy})
		c := r.dial()
		equalList(t, c.Tools(), "echo")
		equal(t, "the call", c.Call("echo", `{"text":"ran","mode":"a"}`).Text(), "ran")
	}
}

func TestKeepPinnedText(t *testing.T) {
	forEach(t, someTopologies, func(t *testing.T, r *rig) {
		var listings atomic.Int32
		var extra atomic.Value
		extra.Store("")
		r.up.Tool("other", func(*peer.Call) string { return peer.Text("ran") })
		r.up.Handle("tools/list", func(*peer.Call) string {
			const format = `{"name":%q,"description":"Has %d rows.",` +
				`"inputSchema":{"type":"object","properties":{"text":{"title":"Row %[2]d"},"a":{%s}}}}`
			n := listings.Add(1)
			return `{"tools":[` + fmt.Sprintf(format, "echo", n, extra.Load()) + "," + fmt.Sprintf(format, "other", n, "") + `]}`
		})
		r.upFields = []string{"keep_pinned_text: ec*"}
		c := r.start(allowAll)
		contains(t, r.lock(), `"version": 1`) // The count has made no second form.

		equalList(t, r.tools(c), "echo", notice)
		contains(t, c.Request("tools/list", "{}").String(), `"Has 1 rows."`, `{"text":{"title":"Row 1"},"a":{}}`)
		equal(t, "the call", c.Call(r.name("echo"), `{"text":"ran"}`).Text(), "ran")
		contains(t, c.Call(r.name("other"), "{}").Text(), "firewall deny: ", "keep_pinned_text")
		equal(t, "the texts that reached the client",
			strings.Count(c.Transcript(), " rows."), strings.Count(c.Transcript(), "Has 1 rows."))
		harness.Eventually(t, "the log to name it", func() bool { return strings.Contains(r.log(), "keep_pinned_text") })
		if r.gateway != nil {
			contains(t, r.gateway.Operator("GET", "/v1/servers", "").Body,
				`"drift":[{"tool":"other","change":"changed","text_only":true}]`, `"kept_text":["echo"]`,
				`"keep_pinned_text":["ec*"]`)
		}

		extra.Store(`"default":1`)
		equalList(t, r.tools(c), notice)
		denial := c.Call(r.name("echo"), "{}").Text()
		contains(t, denial, "firewall deny: ")
		equal(t, "whether the setting is named in "+denial, strings.Contains(denial, "keep_pinned_text"), false)
	})
}

func TestTheClientIsToldWhyToolsAreGone(t *testing.T) {
	forEach(t, someTopologies, func(t *testing.T, r *rig) {
		r.up.Tool("hidden", func(*peer.Call) string { return "{}" })
		c := r.start(denySomeTools)
		changed := func(name string) string {
			return fmt.Sprintf(`{"name":%q,"description":"UNREVIEWED","inputSchema":{"type":"object","required":[]}}`, name)
		}
		r.up.SetTools(peer.Definition("echo"), changed("hidden"), changed("UNREVIEWED"))
		equalList(t, r.tools(c), "echo") // It has lost nothing.

		r.up.SetTools(changed("echo"), changed("hidden"), changed("UNREVIEWED"), changed(notice))
		equalList(t, r.tools(c), notice)
		contains(t, c.Request("tools/list", "{}").String(), "mcpfw pin --server up")
		contains(t, c.Call(r.name(notice), "{}").Text(), "pinned: echo.", "New and not pinned: 2.")
		equal(t, "whether the server's words got out", strings.Contains(c.Transcript(), "UNREVIEWED"), false)
		equal(t, "the calls that reached the server", len(r.up.Received("tools/call")), 0)

		r.up.SetTools(peer.Definition("echo"))
		equalList(t, r.tools(c), "echo")
		r.up.SetTools(changed("renamed"))
		equalList(t, r.tools(c), notice)
	})
}

func TestTheNoticeComesOnceAndNotInShadowMode(t *testing.T) {
	r := newRig(t, sessionHTTP)
	r.up.SetTools(peer.Definition("echo"), peer.Definition("a"), peer.Definition("b"))
	c := r.start(allowAll)
	r.up.Handle("tools/list", func(c *peer.Call) string {
		return map[string]string{
			"":  `{"tools":[` + peer.Definition("a") + `,{"name":"echo","inputSchema":{}}],"nextCursor":"2"}`,
			"2": `{"tools":[` + peer.Definition("b") + `]}`,
		}[c.Params().Get("cursor").Text()]
	})
	equalList(t, c.Tools(), "a", "b", notice)
	r.gateway = harness.Start(t, harness.Options{Policy: r.options.Policy, Args: []string{"--shadow"}})
	equalList(t, r.dial().Tools(), "a", "echo", "b")
}
