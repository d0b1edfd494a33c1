package main

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing/fstest"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/internal/yamltext"
	"github.com/mcpfw/mcpfw/lang"
)

func keyCommand() *cli.Command {
	return &cli.Command{
		Name:  "key",
		Usage: "make a caller's key, or a pair for signing bundles",
		Subcommands: []*cli.Command{{
			Name:      "new",
			Usage:     "print a new key for a caller, and the YAML that declares it",
			ArgsUsage: "NAME",
			Flags: []cli.Flag{
				&cli.StringFlag{
					Name:        "role",
					Usage:       "the caller's `ROLE`: agent, member or developer",
					DefaultText: "agent",
				},
				&cli.StringFlag{Name: "policy", Usage: "the caller's `POLICY`", DefaultText: "the default policy"},
				formatFlag(),
			},
			Action: newCallerKey,
		}, {
			Name:      "signing",
			Usage:     "write an Ed25519 pair: NAME.key for compile --sign, NAME.pub for --trust",
			ArgsUsage: "[NAME]",
			Flags: []cli.Flag{
				&cli.StringFlag{
					Name:        "output",
					Aliases:     []string{"o"},
					Usage:       "the same as `NAME`, which may have a folder in it",
					DefaultText: "mcpfw",
				},
				formatFlag(),
			},
			Action: newSigningKey,
		}},
	}
}

func newCallerKey(c *cli.Context) error {
	name, err := operand(c, "")
	if err != nil {
		return err
	}
	key := "mcpfw_" + rand.Text() + rand.Text()
	sum := sha256.Sum256([]byte(key))
	hash := hex.EncodeToString(sum[:])
	yaml := fmt.Sprintf("callers:\n  %s:\n    key_sha256: %s\n", yamltext.String(name), hash)
	for _, flag := range []string{"role", "policy"} {
		if c.IsSet(flag) {
			yaml += fmt.Sprintf("    %s: %s\n", flag, yamltext.String(c.String(flag)))
		}
	}
	// Let the compiler validate the name and the role.
	policy := fmt.Appendf(nil, "%spolicies: {%s: {}}", yaml, yamltext.String(cmp.Or(c.String("policy"), "default")))
	if _, err := compiler.CompileFS(fstest.MapFS{"new.yaml": {Data: policy}}, "."); err != nil {
		for _, m := range compiler.SourceErrors(err) {
			m.Place = lang.Place{} // do not show a position in new.yaml, which the user never sees
		}
		return err
	}
	if wantsJSON(c) {
		return printJSON(c.App.Writer, map[string]string{"name": name, "key": key, "key_sha256": hash, "yaml": yaml})
	}
	fmt.Fprintf(c.App.ErrWriter, "The first line is the key, shown only now: %s sends it as `Authorization: Bearer KEY`. "+
		"The rest goes in the policy.\n\n", name)
	_, err = fmt.Fprintf(c.App.Writer, "%s\n\n%s", key, yaml)
	return err
}

func newSigningKey(c *cli.Context) error {
	if c.IsSet("output") && c.Args().Present() {
		return usagef(c, "give NAME or -o, not both")
	}
	name, err := operand(c, cmp.Or(c.String("output"), "mcpfw"))
	if err != nil {
		return err
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return fmt.Errorf("make the key: %w", err)
	}
	name = strings.TrimSuffix(name, ".key")
	privateFile, publicFile := name+".key", name+".pub"
	privateText, publicText := bundle.EncodeKeys(private)
	if err := textfile.Create(privateFile, privateText, 0o600); err != nil {
		return err
	}
	if err := textfile.Create(publicFile, publicText, 0o644); err != nil {
		return errors.Join(err, os.Remove(privateFile))
	}
	if wantsJSON(c) {
		return printJSON(c.App.Writer, map[string]string{
			"private": privateFile, "public": publicFile, "fingerprint": bundle.Fingerprint(public),
		})
	}
	_, err = fmt.Fprintf(c.App.Writer,
		"%s  for `mcpfw compile --sign`; keep it secret, and out of git\n%s  for `--trust`; %s\n",
		privateFile, publicFile, bundle.Fingerprint(public))
	return err
}
