package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
)

// loadPolicy compiles a directory, or reads a bundle, which has no tests or sources.
func loadPolicy(path string) (*compiler.Result, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the policy: %w\n  hint: name a policy's directory or a bundle, or start a policy with `mcpfw init`", err)
	case info.IsDir():
		return compiler.Compile(path)
	case compiler.IsSource(path):
		return nil, fmt.Errorf("%s is one source file, and a policy is a whole directory\n  hint: name %s instead", path, filepath.Dir(path))
	}
	b, err := bundle.Load(path, bundle.Trust{})
	if err != nil {
		return nil, err
	}
	return &compiler.Result{Bundle: b}, nil
}

func trustFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "trust", Usage: "refuse a bundle that the public key in the file `PUBKEY` did not sign; if repeated, one key is enough", TakesFile: true},
		&cli.StringFlag{Name: "digest", Usage: "refuse every bundle but the one with this `DIGEST`"},
	}
}

func trustOf(c *cli.Context) (bundle.Trust, error) {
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
