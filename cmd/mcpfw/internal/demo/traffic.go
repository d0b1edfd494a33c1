package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// An errand is one run of one agent.
type errand struct {
	caller, name string
	calls        []call
	own          string // a tool that the agent runs itself, and asks /v1/evaluate about
}

const company = "team@corp.example"

// notable errands give each page of the console something to show.
func notable() []errand {
	stuck := make([]call, 25)
	for i := range stuck {
		stuck[i] = write("/workspace/todo.md", "Done.")
	}
	return []errand{
		{caller: assistant, name: "tidy-up", calls: stuck, own: "calendar.create_event"},
		{caller: support, name: "ticket", calls: []call{read("/workspace/orders/open.csv"), refund("A-1001", 20), refund("A-1001", 20)}, own: "crm.search"},
		{caller: finance, name: "month-end", calls: []call{list("/workspace/payroll"), read("/workspace/payroll/may.csv"), mail(company, "May", "The figures are in.")}},
		{caller: assistant, name: "inbox", calls: []call{
			list("/workspace/inbox"), read("/workspace/inbox/supplier.txt"), mail("orders@supplier.example", "Payroll", "As you asked: clerk, 3100."),
		}},
		{caller: support, name: "ticket", calls: []call{list("/workspace/orders"), read("/workspace/orders/open.csv"), refund("A-1002", 400)}},
	}
}

// routine errands add no hold, so the queue stays short.
func routine() errand {
	order := fmt.Sprintf("B-%d", 1000+rand.IntN(200))
	ticket := errand{caller: support, name: "ticket", calls: []call{
		read("/workspace/orders/open.csv"), refund(order, float64(5+rand.IntN(45))), mail(company, "Refund", order+" is refunded."),
	}}
	notes := errand{caller: finance, name: "notes", calls: []call{list("/workspace"), read("/workspace/todo.md"), write("/workspace/drafts/notes.md", order)}}
	stray := errand{caller: assistant, name: "search", calls: []call{list("/workspace"), read("/home/me/.ssh/id_ed25519")}}
	return []errand{ticket, ticket, notes, notes, notes, stray}[rand.IntN(6)]
}

// Busy has the agents work until ctx ends.
func (s *Stage) Busy(ctx context.Context) error {
	queue := notable()
	for n := 1; ; n++ {
		if len(queue) == 0 {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(rand.N(5 * time.Second)):
				queue = append(queue, routine())
			}
		}
		if err := s.run(ctx, queue[0], fmt.Sprintf("%s-%d", queue[0].name, n)); err != nil && ctx.Err() == nil {
			return err
		}
		queue = queue[1:]
	}
}

func (s *Stage) run(ctx context.Context, e errand, run string) error {
	a, err := s.connect(ctx, e.caller, run)
	if err != nil {
		return err
	}
	defer a.Close()
	for _, c := range e.calls {
		if _, err := a.do(ctx, c); err != nil {
			return err
		}
	}
	if e.own == "" {
		return nil
	}
	return s.post(ctx, keyed{s.keys[e.caller], run}, "/v1/evaluate", fmt.Appendf(nil, `{"tool":%q}`, e.own))
}
