package mcp

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

func TestIdleSessionsMakeRoomForNewOnes(t *testing.T) {
	withBudget(t, 10<<20, func(t *testing.T, f *fixture) {
		begin := func(caller string) (*client, int) {
			c := &client{f: f, caller: caller, endpoint: "a"}
			response := c.initialize()
			c.session = response.Header().Get(wire.HeaderSession)
			pass(time.Second)
			return c, response.Code
		}
		isOpen := func(c *client) bool { return !strings.Contains(c.request("ping", "{}").String(), "error") }

		modest, _ := begin("modest")
		var greedy []*client
		c, status := begin("greedy")
		for ; status == http.StatusOK; c, status = begin("greedy") {
			greedy = append(greedy, c)
		}
		if status != http.StatusTooManyRequests || len(greedy) < 3 {
			t.Fatalf("session %d got %d", len(greedy)+1, status)
		}
		hangUp := greedy[0].listen()
		defer hangUp()
		pass(time.Minute)
		if _, status := begin("greedy"); status != http.StatusOK {
			t.Errorf("after an idle minute, a new session got %d", status)
		}
		for name, c := range map[string]*client{
			"another caller's": modest, "the listening": greedy[0], "the newest": greedy[len(greedy)-1],
		} {
			if !isOpen(c) {
				t.Errorf("%s session was ended", name)
			}
		}
		if isOpen(greedy[1]) {
			t.Error("the longest idle session of the greedy caller is still open")
		}

		pass(9 * time.Hour)
		if kept := f.budget.Account("modest").Sessions().Used(); kept != 0 {
			t.Errorf("%d bytes are still charged for a session that has ended", kept)
		}
	})
}
