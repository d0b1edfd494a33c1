package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/gateway"
	"github.com/mcpfw/mcpfw/runtime/ownfiles"
)

// stdioApprovalWait is the default of --approval-wait with --stdio.
const stdioApprovalWait = 45 * time.Second

// relayApprovalWait is its default on the relay. It is under the five minutes that Node's fetch waits for a response.
const relayApprovalWait = 4 * time.Minute

func serveCommand() *cli.Command {
	cfg := gateway.Defaults()
	return &cli.Command{
		Name:      "serve",
		Usage:     "enforce a policy in front of its MCP servers",
		ArgsUsage: "[DIR]",
		Description: "Serves a bundle, or compiles the policy in DIR, and reloads it when it changes or on SIGHUP.\n" +
			"Each flag can also come from the environment or --env-file: --max-body-bytes as MCPFW_MAX_BODY_BYTES.\n" +
			"--shadow still stops " + strings.Replace(gateway.ShadowStillStops, "; ", ";\n", 1) + ".",
		Flags:  serveFlags(&cfg),
		Action: func(c *cli.Context) error { return serve(c, &cfg) },
	}
}

func serve(c *cli.Context, cfg *gateway.Config) error {
	path, err := completeServeFlags(c, cfg)
	if err != nil {
		return err
	}
	trust, err := trustFromFlags(c)
	if err != nil {
		return err
	}
	cfg.Source = &policySource{path: path, trust: trust}
	if cfg.PolicyArgs, err = policyArgs(c, path); err != nil {
		return err
	}
	if c.Bool("stdio") && !isDir(path) {
		files, err := ownfiles.Locate(cfg.State, path)
		if err != nil {
			return err
		}
		cfg.OwnFiles = &files
	}
	defer runtime.KeepAlive(tuneGarbageCollector(cfg.Limits.Memory))
	if os.Getenv("GOMAXPROCS") == "" {
		// A goroutine keeps its place among GOMAXPROCS while it waits for a sync, and under load one nearly always does.
		runtime.GOMAXPROCS(cfg.Limits.Processors + 1)
	}

	ctx, stop := untilInterrupted(c.Context)
	defer stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	g, err := openGateway(ctx, *cfg)
	if err != nil {
		return err
	}
	go func() {
		for range hangups {
			_ = g.Reload() // Reload logs the outcome
		}
	}()
	return errors.Join(serveUntilDone(ctx, c, g, cfg), g.Close())
}

// policyArgs returns the arguments by which another command finds the policy at `path`, and its variables.
func policyArgs(c *cli.Context, path string) (args []string, err error) {
	if !isDir(path) {
		args = []string{"--bundle"}
	}
	path, err = filepath.Abs(path)
	args = append(args, path)
	if file := c.String("env-file"); file != "" && err == nil {
		file, err = filepath.Abs(file)
		args = append(args, "--env-file", file)
	}
	return args, err
}

// serveUntilDone serves one client on stdio, or many over HTTP.
func serveUntilDone(ctx context.Context, c *cli.Context, g *gateway.Gateway, cfg *gateway.Config) error {
	if c.Bool("stdio") {
		return g.ServeStdio(ctx, c.App.Reader, c.App.Writer, c.String("server"), c.String("caller"))
	}
	l, err := g.Listen(c.String("listen"))
	if err != nil {
		return err
	}
	if cfg.OperatorToken == "" {
		cfg.Log.Info("the console's key is kept in the state; `mcpfw approvals token` prints it")
	}
	return g.Serve(ctx, l)
}

func newLogger(c *cli.Context) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(c.String("log-level"))); err != nil {
		return nil, usagef(c, "unknown --log-level %q: use debug, info, warn or error", c.String("log-level"))
	}
	options := &slog.HandlerOptions{Level: level}
	if c.String("log-format") == "json" {
		return slog.New(slog.NewJSONHandler(c.App.ErrWriter, options)), nil
	}
	return slog.New(slog.NewTextHandler(c.App.ErrWriter, options)), nil
}
