package main

import (
	"errors"
	"log/slog"
	"net/url"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/operator"
)

const stateVariable = variablePrefix + "STATE"

func stateFlag() *cli.StringFlag {
	return &cli.StringFlag{
		Name: "state", EnvVars: []string{stateVariable},
		Usage: "the gateway's `STATE`: a directory or a postgres:// URL (default: your state directory)",
	}
}

func tokenKeyFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name:  "token-key",
		Usage: "encrypt sign-ins to servers with `KEY`, in place of the state's key file; of several, the first encrypts",
	}
}

// openState opens the state that --state names. The state must exist already.
func openState(c *cli.Context) (*operator.Store, error) {
	return operator.OpenStore(c.Context, c.String("state"), operator.StoreOptions{MustExist: true, Log: warningsOnly(c)})
}

func warningsOnly(c *cli.Context) *slog.Logger {
	return slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// withState wraps an action that needs the state: it checks the arguments, then opens and closes the store.
func withState(action func(*cli.Context, *operator.Store) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.Args().Present() && len(c.Command.Subcommands) > 0 {
			return noSuchCommand(c)
		}
		if c.Command.ArgsUsage == "" {
			if err := noOperands(c); err != nil {
				return err
			}
		}
		st, err := openState(c)
		if err != nil {
			return err
		}
		return errors.Join(action(c, st), st.Close())
	}
}

var filterUsage = map[string]string{
	"kind":         "`KIND`: call, output, approval, spend, load, reset, retention, sign_in or all; by default call and load",
	"verdict":      "`VERDICT`: allow, audit, sanitize, pending_approval or deny",
	"would":        "the `VERDICT` that shadow mode held back",
	"outcome":      "events with `OUTCOME`: clean, flagged, redacted, blocked or not_sent",
	"surface":      "`SURFACE`: mcp, inbound, response or egress",
	"tool":         "the tool `SERVER.NAME`, exactly: no glob",
	"rule":         "the rule `ID` that decided, or would have",
	"run":          "the run `ID`",
	"conversation": "the conversation `ID`",
	"request":      "the request `ID`",
	"approval":     "the approval `ID`",
	"caller":       "the caller `NAME`",
	"subject":      "the person or service `SUBJECT`, exactly",
	"since":        "from `TIME` on: 2h or 7d ago, a date in UTC, or RFC 3339",
	"until":        "before `TIME`",
}

// filterFlags returns a flag for each named event filter. The names are the HTTP API's query parameters.
func filterFlags(names ...string) (flags []cli.Flag) {
	for _, name := range names {
		flags = append(flags, &cli.StringFlag{Category: "Filters", Name: name, Usage: filterUsage[name]})
	}
	return flags
}

func filterFromFlags(c *cli.Context) (operator.EventFilter, error) {
	query := url.Values{}
	for name := range filterUsage {
		if c.IsSet(name) {
			query.Set(name, c.String(name))
		}
	}
	f, err := operator.ParseEventFilter(query, time.Now())
	if err != nil {
		return f, usagef(c, "%v", err)
	}
	return f, nil
}

func limitFlag(things string) cli.Flag {
	return &cli.UintFlag{
		Name:  "limit",
		Value: operator.DefaultLimit,
		Usage: "print the newest `N` " + things + "; 0 for all",
	}
}
