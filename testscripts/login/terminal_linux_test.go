package login

import (
	"fmt"
	"io"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestInitSignsInOnATerminal(t *testing.T) {
	l := newLaptop(t)
	l.writeClientFile(`"docs": {"url": %q}, "wiki": {"url": %q}`, l.server.URL, l.provider.NewServer(t, nil).URL)
	keyboard, terminal := harness.Terminal(t)
	cmd := l.command("init", "new", "--from", "client.json")
	cmd.Stdin, cmd.Stderr = terminal, terminal
	p := l.startCommand(cmd)
	go func() { _, _ = io.Copy(io.MultiWriter(&p.out, &l.printed), keyboard) }()

	p.await(`docs wants a sign-in`)
	fmt.Fprintln(keyboard)
	p.await(`paste it here`) // there is no display
	fmt.Fprintln(keyboard, p.approve("ada"))
	p.await(`wiki wants a sign-in`)
	fmt.Fprintln(keyboard, "No")
	p.await(`(?s)mcpfw login wiki new.*mcpfw apply`)
	out := p.ends(0, "Signed in to docs", "docs: pinned", "mcpfw pin new --server wiki\r\n")
	l.run("check new", 0)
	wantText(t, fmt.Sprint(l.serveAsPrinted(out).Tools()), "whoami")
}
