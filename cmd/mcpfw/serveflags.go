package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/gateway"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

const defaultAddress = "127.0.0.1:8787"

func serveFlags(cfg *gateway.Config) []cli.Flag {
	var group string
	text := func(name string, into *string, usage string) cli.Flag {
		return &cli.StringFlag{Category: group, Name: name, Usage: usage, Value: *into, Destination: into}
	}
	toggle := func(name string, into *bool, usage string) cli.Flag {
		return &cli.BoolFlag{Category: group, Name: name, Usage: usage, Destination: into}
	}
	count := func(name string, into *int, usage string) cli.Flag {
		return &cli.IntFlag{Category: group, Name: name, Usage: usage, Value: *into, Destination: into}
	}
	duration := func(name string, into *time.Duration, usage string) cli.Flag {
		return &cli.GenericFlag{Category: group, Name: name, Usage: usage, Value: (*durationValue)(into)}
	}
	list := func(name, usage string) cli.Flag {
		return &cli.StringSliceFlag{Category: group, Name: name, Usage: usage}
	}

	flags := append([]cli.Flag{
		text("bundle", new(string), "serve the bundle in `FILE`"),
		text("listen", new(defaultAddress), "listen on `ADDRESS`"),
		stateFlag(),
		tokenKeyFlag(),
		toggle("shadow", &cfg.Shadow, "record verdicts without enforcing them; see above for what is still stopped"),
		envFileFlag(),
		toggle("stdio", new(bool), "serve one client on standard input and output"),
		text("applied", new(string), "with --stdio, serve the copy of `DIR` that 'mcpfw apply' made, from here or above"),
		text("applied-from", new(string), "look for it from `FOLDER`, in place of the working directory"),
		text("server", new(string), "with --stdio, serve only the server `NAME`"),
		text("caller", new(string), "with --stdio, decide calls as those of the agent `NAME`"),
		text("errors", new("result"),
			"refuse a call with a tool result, or an HTTP status and a JSON-RPC error: `FORM` is result or rpc"),
		text("separator", &cfg.Separator, "on /mcp, put `TEXT` between a server's name and its tool's: __ or ."),
	}, trustFlags()...)

	group = "Approvals"
	flags = append(flags,
		duration("approval-wait", &cfg.ApprovalWait, "keep a held call waiting for `DURATION`; 45s on stdio, 4m on the relay"),
		duration("approval-ttl", &cfg.Approvals.TTL, "an approval lasts `DURATION`, 15m at most"),
		list("approval-key", "sign receipts with `KEY`, of 32 bytes or more; of several, the first signs"),
		text("approval-webhook", &cfg.Approvals.WebhookURL, "announce holds to `URL`"),
		text("approval-webhook-secret", &cfg.Approvals.WebhookSecret,
			"sign announcements and check callbacks with `SECRET`"),
	)
	group = "Slack"
	flags = append(flags,
		text("slack-token", &cfg.Slack.Token, "post holds to Slack with the bot token `TOKEN`"),
		text("slack-channel", &cfg.Slack.Channel, "post them in `CHANNEL`, an ID or a name"),
		text("slack-app-token", &cfg.Slack.AppToken, "take clicks over Socket Mode, with the app-level token `TOKEN`"),
		text("slack-signing-secret", &cfg.Slack.SigningSecret,
			"or take them at /v1/slack/interactions, signed with `SECRET`"),
		text("slack-api-url", &cfg.Slack.APIURL, "Slack's Web API is at `URL`"),
	)
	group = "Callers"
	flags = append(flags,
		text("operator-token", &cfg.OperatorToken,
			"accept `KEY` as a developer's; by default, one is kept in the state"),
		toggle("allow-anonymous", &cfg.AllowAnonymous, "listen beyond loopback although agents need no key"),
		text("public-url", &cfg.PublicURL, "the `ORIGIN` at which clients reach the gateway"),
		list("allowed-host", "accept `NAME` or *.suffix as Host, besides addresses and localhost"),
		list("allowed-origin", "let web pages of `ORIGIN` call the gateway"),
		text("oidc-issuer", &cfg.OIDC.Issuer, "accept tokens of the issuer at `URL`"),
		list("oidc-audience", "a token must be meant for `AUDIENCE`"),
		list("oidc-scope", "tell clients to ask for `SCOPE`"),
		text("oidc-subject-claim", &cfg.OIDC.SubjectClaim,
			"take a token's subject from `CLAIM`, in place of sub, and refuse tokens without it"),
		text("oidc-client-id", &cfg.OIDC.ClientID, "sign people in to the console as the issuer's client `ID`"),
		text("oidc-client-secret", &cfg.OIDC.ClientSecret, "that client's `SECRET`, if it has one"),
		list("oidc-client-scope", "ask for `SCOPE` at that sign-in, in place of profile, email and groups"),
		text("tls-cert", &cfg.TLSCert, "serve HTTPS with the PEM certificate chain in `FILE`"),
		text("tls-key", &cfg.TLSKey, "the certificate's PEM key is in `FILE`"),
	)
	group = "Limits"
	flags = append(flags,
		&cli.GenericFlag{
			Category: group, Name: "max-memory", Value: (*byteSize)(&cfg.Limits.Memory),
			Usage: "keep the gateway's process under `SIZE` of memory", DefaultText: "the container's limit, or 512MiB",
		},
		count("max-body-bytes", &cfg.Limits.BodyBytes, "refuse a request over `N` bytes; on the relay, only if given"),
		count("max-response-bytes", &cfg.Limits.ResponseBytes, "block a server's message over `N` bytes"),
		count("max-json-depth", &cfg.Limits.JSONDepth, "refuse JSON nested deeper than `N`"),
		count("max-json-nodes", &cfg.Limits.JSONNodes, "refuse JSON of more than `N` values"),
		count("rate-limit", &cfg.Limits.Rate, "let each caller or person make `N` requests a minute; 0 is no limit"),
		count("max-open-requests", &cfg.Limits.OpenRequests, "let each caller or person have `N` requests and streams open"),
		count("max-connections", &cfg.Limits.Connections, "keep `N` connections open at most"),
		duration("client-timeout", &cfg.Limits.ClientTimeout,
			"drop a client that takes `DURATION` to send a request, or reads nothing for that long"),
		duration("drain-timeout", &cfg.Limits.DrainTimeout, "at shutdown, give open calls `DURATION` to finish"),
	)
	group = "Record"
	return append(flags,
		toggle("record-args", &cfg.RecordArgs, "keep arguments in the audit log, secrets redacted"),
		duration("retain", new(operator.DefaultRetention),
			"keep events for `DURATION`, or with 0 all; only 'mcpfw events retain' shortens what a state keeps"),
		&cli.GenericFlag{
			Category: group, Name: "retain-size", Value: new(byteSize), DefaultText: "no bound",
			Usage: "likewise, keep the audit log under `SIZE`, such as 10GB",
		},
		text("log-level", new("info"), "log from `LEVEL` up: debug, info, warn or error"),
		&cli.StringFlag{
			Category: group,
			Name:     "log-format",
			Aliases:  []string{"format"},
			Value:    "text",
			Usage:    "log as `FORMAT`: text or json",
		},
	)
}

// completeServeFlags reads the environment, checks the flags and fills in cfg. It returns the policy's path.
func completeServeFlags(c *cli.Context, cfg *gateway.Config) (path string, err error) {
	if c.IsSet("bundle") && c.Args().Present() {
		return "", usagef(c, "give --bundle or a directory, not both")
	}
	if err := cmp.Or(loadEnvFile(c), flagsFromEnvironment(c), checkServeFlags(c)); err != nil {
		return "", err
	}
	path = cmp.Or(c.String("bundle"), ".")
	if c.IsSet("applied") {
		path, err = useApplied(c, cfg)
		if err := cmp.Or(err, checkServeFlags(c)); err != nil { // its environment file may set flags
			return "", err
		}
	}
	cfg.Retain, err = retentionChange(c, "retain", "retain-size")
	if err != nil {
		return "", err
	}
	cfg.Log, err = newLogger(c)
	if err != nil {
		return "", err
	}
	warnOfMisspeltVariables(c, cfg.Log)
	if err := chooseMemory(c, cfg); err != nil {
		return "", err
	}
	if c.Bool("stdio") && c.IsSet("listen") {
		cfg.Log.Warn("--listen has no effect with --stdio; for the console, run another gateway on the same --state")
	}
	if c.Bool("stdio") && cfg.Slack.SigningSecret != "" {
		cfg.Log.Warn("Slack's requests cannot reach --stdio; use --slack-app-token, or another gateway on the same --state")
	}
	if c.Bool("stdio") && !c.IsSet("approval-wait") {
		cfg.ApprovalWait = stdioApprovalWait
	}
	cfg.RelayWait = relayApprovalWait
	if c.IsSet("approval-wait") {
		cfg.RelayWait = cfg.ApprovalWait
	}
	if c.IsSet("max-body-bytes") {
		cfg.Limits.RelayBodyBytes = cfg.Limits.BodyBytes
	}
	cfg.State, cfg.RPCErrors = c.String("state"), c.String("errors") == "rpc"
	cfg.Approvals.Keys, cfg.TokenKeys = c.StringSlice("approval-key"), c.StringSlice("token-key")
	cfg.AllowedHosts, cfg.AllowedOrigins = c.StringSlice("allowed-host"), c.StringSlice("allowed-origin")
	cfg.OIDC.Audiences, cfg.OIDC.Scopes = c.StringSlice("oidc-audience"), c.StringSlice("oidc-scope")
	cfg.OIDC.ClientScopes = c.StringSlice("oidc-client-scope")
	return operand(c, path)
}

var serveFlagChoices = map[string][]string{
	"errors":     {"result", "rpc"},
	"separator":  {"__", "."},
	"log-format": {"text", "json"},
}

func checkServeFlags(c *cli.Context) error {
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		choices := serveFlagChoices[name]
		switch {
		case choices != nil && !slices.Contains(choices, c.String(name)):
			return usagef(c, "unknown --%s %q: use %s", name, c.String(name), strings.Join(choices, " or "))
		case name == "max-memory": // chooseMemory checks it
		case strings.HasPrefix(name, "max-") && c.Int(name) < 1, name == "client-timeout" && c.String(name) == "0s":
			return usagef(c, "--%s must be more than 0", name)
		case name == "rate-limit" && c.Int(name) < 0:
			return usagef(c, "--%s must be 0 or more", name)
		case name == "applied-from" && c.IsSet(name) && !c.IsSet("applied"):
			return usagef(c, "--applied-from needs --applied")
		case (name == "server" || name == "caller") && c.String(name) != "" && !c.Bool("stdio"):
			return usagef(c, "--%s needs --stdio; over HTTP, the path names the server and the key the caller", name)
		}
	}
	return nil
}
