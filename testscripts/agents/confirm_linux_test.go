package agents

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// A terminal is Claude Code as its user sees it.
type terminal struct {
	*session
	keyboard *os.File
	screen   string // a file with all that was shown
}

// startInTerminal starts Claude Code for a user who has been through its first dialogs, and waits for its first request.
func (m *machine) startInTerminal(mode string) *terminal {
	m.write("../.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "bypassPermissionsModeAccepted": true,
		"customApiKeyResponses": {"approved": ["unused"]}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, m.project))
	// IS_SANDBOX lets root bypass permissions.
	m.env = append(m.env, "TERM=xterm", "IS_SANDBOX=1")
	m.args = append([]string{prompt, "--permission-mode", mode}, m.args[len(claudeCode.args):]...)

	term := &terminal{screen: filepath.Join(m.t.TempDir(), "screen")}
	term.keyboard, m.terminal = harness.Terminal(m.t)
	screen := must.Get(os.Create(term.screen))
	go func() {
		_, _ = io.Copy(screen, term.keyboard) // it fails once the terminal is closed
		screen.Close()
	}()
	term.session = m.start()
	return term
}

// awaitQuestion waits until the hook's question is on the screen.
func (term *terminal) awaitQuestion() {
	id := term.awaitHold()
	harness.Eventually(term.t, "the question", func() bool { return strings.Contains(term.contents(term.screen), id) })
}

// sayYes presses Enter until the agent goes on, since a new dialog ignores the first keys.
func (term *terminal) sayYes() {
	harness.Eventually(term.t, "the agent's next request", func() bool {
		must.Get(term.keyboard.WriteString("\r"))
		select {
		case term.turn = <-term.model.turns:
			return true
		case <-time.After(500 * time.Millisecond):
			return false
		}
	})
}

const confirmGuard = `{id: ask, tool: ["Bash", "*.publish"], verdict: pending_approval, confirm: user}`

// The agent's own settings allow every command.
func TestClaudeCodeAsksItsUser(t *testing.T) {
	for _, mode := range []string{"manual", "acceptEdits", "plan", "auto", "bypassPermissions"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, claudeCode)
			m.initPolicy(m.newProject())
			m.addToPolicy("guards", confirmGuard)
			m.installHook(policyDir)
			term := m.startInTerminal(mode)
			term.send(m.shell("echo ORD-17 >>released.txt"))
			term.awaitQuestion()
			m.wantReleases(0)
			term.sayYes()
			if got := m.contents("released.txt"); got != "[redacted:custom]\n" {
				t.Errorf("the confirmed command wrote %q", got)
			}
			m.wantEvents(1, "--verdict", "sanitize", "--rule", "ask")
		})
	}
}

// Claude Code fires no event for a call that its user interrupts.
func TestAnInterruptedCallStillCounts(t *testing.T) {
	t.Parallel()
	m := newMachine(t, claudeCode)
	m.initPolicy(m.newProject())
	m.addToPolicy("guards", confirmGuard)
	m.addToPolicy("guards", `{id: once, tool: Bash, rate: {max: 1, within: 1h}, verdict: deny}`)
	m.installHook(policyDir)
	term := m.startInTerminal("manual")
	term.send(m.shell("cat build.log; echo released >>released.txt; tail -f released.txt"))
	term.awaitQuestion()
	harness.Eventually(t, "the call's start", func() bool {
		must.Get(term.keyboard.WriteString("\r"))
		return m.contents("released.txt") != ""
	})
	must.Get(term.keyboard.WriteString("\x1b"))
	harness.Eventually(t, "the interruption", func() bool { return strings.Contains(m.contents(term.screen), "Interrupted") })
	must.Get(term.keyboard.WriteString("again"))
	term.sayYes() // which sends the prompt
	term.expect(m.shell("echo released >>released.txt"), "may have run")
	m.wantUnseen(token)
	if pending := m.approvals(); len(pending) > 0 {
		t.Errorf("the queue still has %s", pending)
	}
}

func TestTheGatewayDoesNotAskClaudeCodesUserAgain(t *testing.T) {
	t.Parallel()
	m := newMachine(t, claudeCode)
	server := m.newProject()
	m.initPolicy(server)
	m.addToPolicy("guards", confirmGuard)
	g := m.serve()
	m.addServer(m, serverName, g.URL+"/mcp/"+serverName, callerKey)
	m.env = append(m.env, "MCPFW_KEY="+callerKey)
	m.installHook("--url", g.URL)
	term := m.startInTerminal("manual")
	term.send(m.mcp(serverName, "publish"))
	term.awaitQuestion()
	term.sayYes()
	if got := len(server.Received("tools/call")); got != 1 {
		t.Errorf("the server got %d calls, want 1", got)
	}
	m.wantEvents(1, "--verdict", "pending_approval")
}

func TestWithoutAUserTheQueueConfirms(t *testing.T) {
	t.Parallel()
	m := newMachine(t, claudeCode)
	m.initPolicy(m.newProject())
	m.addToPolicy("guards", confirmGuard)
	m.installHook(policyDir)
	s, releasing := m.start(), m.shell("echo released >>released.txt")
	s.expect(releasing, "mcpfw approvals approve")
	m.mcpfw("approvals", "approve", m.awaitHold())
	s.call(releasing)
	s.expect(releasing, "mcpfw approvals approve")
	m.wantReleases(1)
}
