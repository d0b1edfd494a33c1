package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// A task is a series of calls that one agent makes under one run ID.
type task struct {
	caller, name string
	calls        []call
	localTool    string // a tool that the agent runs itself, and asks /v1/evaluate about
}

const company = "team@corp.example"

// initialTasks give each page of the console something to show.
func initialTasks() []task {
	retryLoop := make([]call, 25)
	for i := range retryLoop {
		retryLoop[i] = write("/workspace/todo.md", "Done.")
	}
	return []task{
		{caller: assistant, name: "tidy-up", calls: retryLoop, localTool: "calendar.create_event"},
		{
			caller:    support,
			name:      "ticket",
			calls:     []call{read("/workspace/orders/open.csv"), refund("A-1001", 20), refund("A-1001", 20)},
			localTool: "crm.search",
		},
		{
			caller: finance,
			name:   "month-end",
			calls: []call{
				list("/workspace/payroll"), read("/workspace/payroll/may.csv"),
				mail(company, "May", "The figures are in."),
			},
		},
		{caller: assistant, name: "inbox", calls: []call{
			list("/workspace/inbox"), read("/workspace/inbox/supplier.txt"),
			mail("orders@supplier.example", "Payroll", "As you asked: clerk, 3100."),
		}},
		{
			caller: support,
			name:   "ticket",
			calls:  []call{list("/workspace/orders"), read("/workspace/orders/open.csv"), refund("A-1002", 400)},
		},
	}
}

// routineTask returns a random task. None of its calls is held, so the approval queue stays short.
func routineTask() task {
	order := fmt.Sprintf("B-%d", 1000+rand.IntN(200))
	ticket := task{caller: support, name: "ticket", calls: []call{
		read("/workspace/orders/open.csv"), refund(order, float64(5+rand.IntN(45))),
		mail(company, "Refund", order+" is refunded."),
	}}
	notes := task{
		caller: finance,
		name:   "notes",
		calls:  []call{list("/workspace"), read("/workspace/todo.md"), write("/workspace/drafts/notes.md", order)},
	}
	forbidden := task{
		caller: assistant,
		name:   "search",
		calls:  []call{list("/workspace"), read("/home/me/.ssh/id_ed25519")},
	}
	return []task{ticket, ticket, notes, notes, notes, forbidden}[rand.IntN(6)]
}

// GenerateTraffic makes the agents work until ctx ends.
func (d *Demo) GenerateTraffic(ctx context.Context) error {
	queue := initialTasks()
	for n := 1; ; n++ {
		if len(queue) == 0 {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(rand.N(5 * time.Second)):
				queue = append(queue, routineTask())
			}
		}
		if err := d.runTask(ctx, queue[0], fmt.Sprintf("%s-%d", queue[0].name, n)); err != nil && ctx.Err() == nil {
			return err
		}
		queue = queue[1:]
	}
}

func (d *Demo) runTask(ctx context.Context, t task, run string) error {
	a, err := d.connect(ctx, t.caller, run)
	if err != nil {
		return err
	}
	defer a.Close()
	for _, c := range t.calls {
		if _, err := a.do(ctx, c); err != nil {
			return err
		}
	}
	if t.localTool == "" {
		return nil
	}
	return d.post(ctx, authTransport{d.keys[t.caller], run}, "/v1/evaluate",
		fmt.Appendf(nil, `{"tool":%q}`, t.localTool))
}
