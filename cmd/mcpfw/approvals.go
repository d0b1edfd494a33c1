package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/listing"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// approvalQueue lists and decides a gateway's approvals, either directly in its state store or over HTTP.
type approvalQueue interface {
	Each(ctx context.Context, state string, use func(operator.Approval) error) error
	Get(ctx context.Context, id string) (operator.Approval, error)
	Decide(ctx context.Context, id string, approve bool, note string) (operator.Approval, error)
}

func approvalsCommand() *cli.Command {
	flags := func(more ...cli.Flag) []cli.Flag {
		return slices.Concat([]cli.Flag{stateFlag(), formatFlag()}, remoteFlags(), more)
	}
	decision := func(name, usage string) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, ArgsUsage: "ID",
			Flags: flags(
				&cli.StringFlag{
					Name:  "note",
					Usage: "record `TEXT` with the decision; an agent reads that of a rejection",
				},
				&cli.StringFlag{
					Name:  "as",
					Value: operator.DefaultApprover,
					Usage: "on the state, decide as `NAME`, for a rule with approvers; for a quorum, all names are one person",
				},
			),
			Action: withApproval(func(c *cli.Context, q approvalQueue, id string) (operator.Approval, error) {
				a, err := q.Decide(c.Context, id, name == "approve", c.String("note"))
				if err == nil && a.State == operator.Pending {
					fmt.Fprintf(c.App.ErrWriter, "Your approval counts, but the call is still held: %s.\n", plain.Line(a.Awaited))
				}
				return a, err
			}),
		}
	}
	return &cli.Command{
		Name:        "approvals",
		Usage:       "see held calls, and approve or reject them",
		Description: "Works on the state, also while a gateway uses it, or through a gateway's --url.",
		Subcommands: []*cli.Command{
			{
				Name: "list", Usage: "show the calls that wait for a person",
				Flags: flags(&cli.BoolFlag{
					Name:  "all",
					Usage: "the newest 1,000, also those that were decided or have expired",
				}),
				Action: withQueue(listApprovals),
			},
			{
				Name: "show", Usage: "show all of one held call", ArgsUsage: "ID", Flags: flags(),
				Action: withApproval(func(c *cli.Context, q approvalQueue, id string) (operator.Approval, error) {
					return q.Get(c.Context, id)
				}),
			},
			decision("approve", "approve a held call; with enough approvals, the same call passes once"),
			decision("reject", "refuse a held call"),
			{
				Name: "token", Usage: "print the operator token that is kept in the state",
				Flags: []cli.Flag{stateFlag(), formatFlag()}, Action: withState(printToken),
			},
		},
	}
}

// withQueue wraps an action that needs the approval queue: either in the state that --state names, or on the gateway at
// --url.
func withQueue(action func(*cli.Context, approvalQueue) error) cli.ActionFunc {
	local := withState(func(c *cli.Context, st *operator.Store) error {
		q, err := operator.NewQueue(c.Context, st, c.String("as"))
		if err != nil {
			return err
		}
		return action(c, q)
	})
	return func(c *cli.Context) error {
		q, err := remoteOf(c)
		switch {
		case err != nil:
			return err
		case q == nil:
			return local(c)
		}
		return action(c, q)
	}
}

// withApproval wraps an action that takes an approval ID as the command's argument. It prints the resulting approval.
func withApproval(action func(c *cli.Context, q approvalQueue, id string) (operator.Approval, error)) cli.ActionFunc {
	return withQueue(func(c *cli.Context, q approvalQueue) error {
		id, err := operand(c, "")
		if err != nil {
			return err
		}
		// An id is often copied with the punctuation after it.
		a, err := action(c, q, strings.ToLower(strings.Trim(id, " \r\n:.,")))
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return listing.New(c.App.Writer).ApprovalJSON(a)
		}
		return listing.New(c.App.Writer).Approval(a, c.Command.Name == "show")
	})
}

func listApprovals(c *cli.Context, q approvalQueue) error {
	if err := noOperands(c); err != nil {
		return err
	}
	state := string(operator.Pending)
	if c.Bool("all") {
		state = "all"
	}
	printer, listed := listing.New(c.App.Writer), 0
	if wantsJSON(c) {
		return printer.ApprovalsJSON(func(use func(operator.Approval) error) error { return q.Each(c.Context, state, use) })
	}
	err := q.Each(c.Context, state, func(a operator.Approval) error {
		if listed > 0 {
			fmt.Fprintln(c.App.Writer)
		}
		listed++
		return printer.Approval(a, false)
	})
	if err == nil && listed == 0 {
		fmt.Fprintln(c.App.ErrWriter, "No call is waiting.")
	}
	return err
}

func printToken(c *cli.Context, st *operator.Store) error {
	token, err := st.Secrets.OperatorToken(c.Context)
	switch {
	case err != nil:
		return err
	case wantsJSON(c):
		return printJSON(c.App.Writer, map[string]string{"token": token})
	}
	_, err = fmt.Fprintln(c.App.Writer, token)
	return err
}
