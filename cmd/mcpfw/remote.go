package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/remote"
)

const tokenVariable = "MCPFW_OPERATOR_TOKEN"

// remoteFlags let a command that works on the state go through a gateway instead.
func remoteFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "url", Usage: "ask the gateway at `URL` instead of opening the state"},
		&cli.StringFlag{
			Name:    "operator-token",
			Aliases: []string{"token"},
			Usage:   "with --url, a developer's `KEY` or OIDC access token; better given as $" + tokenVariable,
		},
	}
}

// remoteOf returns a client for the gateway at --url, or nil without that flag.
func remoteOf(c *cli.Context) (*remote.Client, error) {
	token := cmp.Or(c.String("operator-token"), os.Getenv(tokenVariable))
	switch {
	case !c.IsSet("url") && c.IsSet("operator-token"):
		return nil, usagef(c, "--operator-token needs --url")
	case !c.IsSet("url"):
		return nil, nil
	case c.IsSet("state") && c.String("state") != os.Getenv(stateVariable):
		return nil, usagef(c, "give --state or --url, not both")
	case c.IsSet("as"):
		return nil, usagef(c, "--as is for --state: with --url, the key or the token says who decides")
	case token == "":
		return nil, usagef(c, "--url needs a developer's key or access token in $%s or --operator-token; "+
			"`mcpfw approvals token` prints the key kept in a state", tokenVariable)
	}
	client, err := remote.New(c.String("url"), token)
	if err != nil {
		return nil, usagef(c, "--url: %v", err)
	}
	return client, nil
}
