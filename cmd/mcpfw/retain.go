package main

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/operator"
)

func retainCommand() *cli.Command {
	return &cli.Command{
		Name:  "retain",
		Usage: "show or change how much the audit log keeps",
		Description: "Retention belongs to the state, and only this command shortens it. The change is recorded, " +
			"and within seconds a running gateway prunes what is past the new bounds, for good.",
		Flags: []cli.Flag{
			stateFlag(), formatFlag(),
			&cli.GenericFlag{
				Name: "age", Value: new(durationValue), DefaultText: "unchanged",
				Usage: "prune events older than `DURATION`; 0 for no bound",
			},
			&cli.GenericFlag{
				Name: "size", Value: new(byteSize), DefaultText: "unchanged",
				Usage: "prune the oldest events to stay under `SIZE`, such as 10GB; 0 for no bound",
			},
			&cli.StringFlag{Name: "as", Value: operator.DefaultApprover, Usage: "record the change as that of `NAME`"},
		},
		Action: withState(retain),
	}
}

// retentionChange returns the values of those of the two flags that are set.
func retentionChange(c *cli.Context, ageFlag, sizeFlag string) (change operator.RetentionChange, err error) {
	if c.IsSet(ageFlag) {
		change.Age = (*time.Duration)(c.Generic(ageFlag).(*durationValue))
	}
	if c.IsSet(sizeFlag) {
		change.Size = (*int64)(c.Generic(sizeFlag).(*byteSize))
	}
	if err := change.Check(); err != nil {
		return change, usagef(c, "--%s: %v", sizeFlag, err)
	}
	return change, nil
}

func retain(c *cli.Context, st *operator.Store) error {
	change, err := retentionChange(c, "age", "size")
	if err != nil {
		return err
	}
	r, err := st.Retention.Get(c.Context)
	if err == nil && change != (operator.RetentionChange{}) {
		r, err = st.Retention.Set(c.Context, change, c.String("as"))
	}
	if err != nil {
		return err
	}
	used, err := st.Audit.Size(c.Context)
	switch {
	case err != nil:
		return err
	case wantsJSON(c):
		return printJSON(c.App.Writer, struct {
			Age  float64 `json:"age_seconds"`
			Size int64   `json:"size_bytes"`
			Used int64   `json:"used_bytes"`
		}{r.Age.Seconds(), r.Size, used})
	}
	_, err = fmt.Fprintf(c.App.Writer, "The audit log keeps: %s. It takes about %s now.\n", r, humanize.Bytes(uint64(used)))
	return err
}
