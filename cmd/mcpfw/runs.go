package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/listing"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

func runsCommand() *cli.Command {
	return &cli.Command{
		Name:        "runs",
		Usage:       "roll up the audit log by run or conversation",
		Description: "A filter lists the runs that have such an event; their counts are of all their events.",
		Flags: append([]cli.Flag{
			stateFlag(), formatFlag(), limitFlag("runs"),
			&cli.StringFlag{Name: "by", Value: string(operator.ByRun), Usage: "group by `WHAT`: run or conversation"},
		}, filterFlags(
			"verdict", "would", "outcome", "surface", "tool", "rule",
			"run", "conversation", "request", "caller", "subject", "since", "until",
		)...),
		Action: withState(listRuns),
		Subcommands: []*cli.Command{{
			Name:      "reset",
			Usage:     "clear what sequences, rates and caps remember of a caller or a person",
			ArgsUsage: "CALLER",
			Description: "Takes effect at once, also in a running gateway, and ends the trust in their values. " +
				"Counts that are `per: policy` stay, and so do events.",
			Flags: []cli.Flag{
				stateFlag(), formatFlag(),
				&cli.StringFlag{Name: "subject", Usage: "in place of a caller and all its people, only the person `SUBJECT`"},
				&cli.BoolFlag{Name: "sent", Usage: "also forget what they have sent, so that a planted value can become trusted"},
			},
			Action: withState(resetRuns),
		}},
	}
}

func listRuns(c *cli.Context, st *operator.Store) error {
	by, limit := operator.Grouping(c.String("by")), c.Uint("limit")
	if by != operator.ByRun && by != operator.ByConversation {
		return usagef(c, "unknown --by %q: use run or conversation", by)
	}
	f, err := filterFromFlags(c)
	if err != nil {
		return err
	}
	var all operator.RunPage
	for more := true; more; more = f.Cursor != "" && uint(len(all.Runs)) != limit {
		f.Limit = operator.MaxLimit
		if limit > 0 {
			f.Limit = int(min(limit-uint(len(all.Runs)), operator.MaxLimit))
		}
		page, err := st.Analytics.Runs(c.Context, by, f)
		if err != nil {
			return err
		}
		all.Runs, f.Cursor = append(all.Runs, page.Runs...), page.Next
	}
	if wantsJSON(c) {
		return printJSON(c.App.Writer, all)
	}
	if err := listing.New(c.App.Writer).Runs(by, all.Runs); err != nil {
		return err
	}
	if f.Cursor != "" {
		fmt.Fprintln(c.App.ErrWriter, "There are more: --limit 0 lists all.")
	}
	return nil
}

func resetRuns(c *cli.Context, st *operator.Store) error {
	subject, reset := c.String("subject"), st.ResetCaller
	if c.IsSet("subject") && c.Args().Present() {
		return usagef(c, "give a caller or --subject, not both: a person's history is cleared under every caller")
	}
	whose, err := operand(c, subject)
	if err != nil {
		return err
	}
	caller := whose
	if subject != "" {
		caller, reset = "", st.ResetSubject
	}
	cleared, err := reset(c.Context, whose, operator.Reset{By: operator.DefaultApprover, Sent: c.Bool("sent")})
	switch {
	case err != nil:
		return err
	case wantsJSON(c):
		return printJSON(c.App.Writer, struct {
			Caller  string `json:"caller,omitempty"`
			Subject string `json:"subject,omitempty"`
			Cleared int    `json:"cleared"`
		}{caller, subject, cleared})
	}
	format := "The history of %s is empty now; counts cleared: %d.\n"
	if subject != "" {
		format += "What is counted for a whole caller stays: `mcpfw runs reset CALLER` clears that.\n"
	}
	_, err = fmt.Fprintf(c.App.Writer, format, plain.Line(whose), cleared)
	return err
}
