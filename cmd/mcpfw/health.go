package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/gateway"
)

func healthCommand() *cli.Command {
	return &cli.Command{
		Name:      "health",
		Usage:     "ask a running gateway whether it can serve",
		ArgsUsage: "[URL]",
		Description: "For a container's health check: " +
			"exits 0 if the gateway is well, and 1 if it is not or does not answer.\n" +
			"Without URL it finds the gateway on this machine by the flags or variables that `serve` was given.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Value: defaultAddress, Usage: "the gateway listens on `ADDRESS`"},
			&cli.StringFlag{Name: "tls-cert", Usage: "the gateway serves HTTPS with `FILE`"},
			envFileFlag(), formatFlag(),
		},
		Action: checkHealth,
	}
}

func checkHealth(c *cli.Context) error {
	if err := cmp.Or(loadEnvFile(c), flagsFromEnvironment(c)); err != nil {
		return err
	}
	url, err := operand(c, localURL(c.String("listen"), c.String("tls-cert") != ""))
	if err != nil {
		return err
	}
	if !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") {
		return usagef(c, "the gateway's address is not one like http://%s", defaultAddress)
	}
	// Without a URL argument, the gateway is taken to be on this machine. Its certificate is for its public name, not for
	// the listening address, so verification is skipped. The request carries no credentials.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: !c.Args().Present()}}
	client := &http.Client{Transport: transport, Timeout: 5 * time.Second}
	health := fetchHealth(client, strings.TrimSuffix(strings.TrimSuffix(url, "/"), "/health"))
	if wantsJSON(c) {
		err = printJSON(c.App.Writer, health)
	} else {
		words := strings.Fields(health.Status + " " + health.Bundle + " " + health.Reason)
		_, err = fmt.Fprintln(c.App.Writer, plain.Line(strings.Join(words, " ")))
	}
	if err == nil && health.Status != "ok" {
		return errCheckFailed
	}
	return err
}

func localURL(listen string, secure bool) string {
	if host, port, err := net.SplitHostPort(listen); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		listen = "127.0.0.1:" + port
	}
	if secure {
		return "https://" + listen
	}
	return "http://" + listen
}

func fetchHealth(client *http.Client, url string) (health gateway.Health) {
	res, err := client.Get(url + "/health")
	if err != nil {
		return gateway.Health{Status: "unreachable", Reason: err.Error()}
	}
	defer res.Body.Close()
	err = json.UnmarshalRead(io.LimitReader(res.Body, 64<<10), &health)
	if err != nil || health.Bundle == "" {
		return gateway.Health{
			Status: "unreachable",
			Reason: fmt.Sprintf("%s/health answered %s, and not as a gateway does", url, res.Status),
		}
	}
	return health
}
