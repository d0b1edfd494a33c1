package main

import (
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/gateway"
)

const stdioApprovalWait = 45 * time.Second

func serveCommand() *cli.Command {
	cfg := gateway.Defaults()
	return &cli.Command{
		Name:      "serve",
		Usage:     "enforce a policy in front of its MCP servers",
		ArgsUsage: "[DIR]",
		Description: "Serves a bundle, or compiles the policy in DIR, and reloads it when it changes or on SIGHUP.\n" +
			"Each flag can also come from the environment or --env-file: --max-body-bytes as MCPFW_MAX_BODY_BYTES.",
		Flags:  serveFlags(&cfg),
		Action: func(c *cli.Context) error { return serve(c, &cfg) },
	}
}

func serve(c *cli.Context, cfg *gateway.Config) error {
	path, err := completeServeFlags(c, cfg)
	if err != nil {
		return err
	}
	trust, err := trustOf(c)
	if err != nil {
		return err
	}
	cfg.Source = &policySource{path: path, trust: trust}
	defer runtime.KeepAlive(heapFloor())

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
			_ = g.Reload() // it logs the outcome
		}
	}()
	if c.Bool("stdio") {
		err = g.ServeStdio(ctx, gateway.Stdio{In: c.App.Reader, Out: c.App.Writer, Server: c.String("server"), Caller: c.String("caller")})
	} else if l, listenErr := g.Listen(c.String("listen")); listenErr != nil {
		err = listenErr
	} else {
		if cfg.OperatorToken == "" {
			cfg.Log.Info("the console's key is kept in the state; `mcpfw approvals token` prints it")
		}
		err = g.Serve(ctx, l)
	}
	return errors.Join(err, g.Close())
}

func newLogger(c *cli.Context) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.String("log-level"))) != nil {
		return nil, usagef(c, "unknown --log-level %q: use debug, info, warn or error", c.String("log-level"))
	}
	options := &slog.HandlerOptions{Level: level}
	if c.String("log-format") == "json" {
		return slog.New(slog.NewJSONHandler(c.App.ErrWriter, options)), nil
	}
	return slog.New(slog.NewTextHandler(c.App.ErrWriter, options)), nil
}
