package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/compiler/bundle"
)

func trustFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{
			Name: "trust", TakesFile: true,
			Usage: "refuse a bundle that the public key in the file `PUBKEY` did not sign; if repeated, one key is enough",
		},
		&cli.StringFlag{Name: "digest", Usage: "refuse every bundle but the one with this `DIGEST`"},
	}
}

func trustFromFlags(c *cli.Context) (bundle.Trust, error) {
	trust := bundle.Trust{Digest: c.String("digest")}
	// An empty MCPFW_DIGEST must not turn the check off.
	if c.IsSet("digest") && trust.Digest == "" {
		return trust, usagef(c, "--digest is empty")
	}
	for _, path := range c.StringSlice("trust") {
		key, err := bundle.LoadPublicKey(path)
		if err != nil {
			return trust, fmt.Errorf("--trust: %w", err)
		}
		trust.Keys = append(trust.Keys, key)
	}
	return trust, nil
}
