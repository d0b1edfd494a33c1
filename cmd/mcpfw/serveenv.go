package main

import (
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/internal/spell"
)

const variablePrefix = "MCPFW_"

func variableName(flag cli.Flag) string {
	return strings.ToUpper(strings.ReplaceAll(flag.Names()[0], "-", "_"))
}

// flagsFromEnvironment sets each flag that is not on the command line from its MCPFW_ variable. The flag library can do
// this too, but it reads the variables before --env-file is loaded, and its errors would show secrets.
func flagsFromEnvironment(c *cli.Context) error {
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		variable := variablePrefix + variableName(flag)
		text, present := os.LookupEnv(variable)
		// An empty variable counts as unset, except for --trust and --digest. Ignoring those would silently turn a check
		// off.
		if c.IsSet(name) || !present || strings.TrimSpace(text) == "" && name != "trust" && name != "digest" {
			continue
		}
		values := []string{text}
		if _, repeatable := flag.(*cli.StringSliceFlag); repeatable {
			values = strings.Split(text, ",")
		}
		for _, value := range values {
			if err := c.Set(name, strings.TrimSpace(value)); err != nil {
				return usagef(c, "%s is not a value for --%s: %s", variable, name, valueAdvice(flag, err.Error()))
			}
		}
	}
	return nil
}

// warnOfMisspeltVariables logs the MCPFW_ variables that look like typos. They are not
// errors, because other programs share the environment.
func warnOfMisspeltVariables(c *cli.Context, log *slog.Logger) {
	var known []string
	for _, flag := range c.Command.Flags {
		known = append(known, variableName(flag))
	}
	for _, entry := range os.Environ() {
		variable, _, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(strings.ToUpper(variable), variablePrefix)
		// Kubernetes sets MCPFW_SERVICE_HOST and the like for a service named mcpfw.
		if !ours || strings.HasPrefix(name, "SERVICE_") {
			continue
		}
		if slices.Contains(known, name) && os.Getenv(variablePrefix+name) == os.Getenv(variable) {
			continue
		}
		if near := spell.Nearest(name, known); near != "" {
			log.Warn("a variable is ignored; is it misspelt?", "variable", variable, "nearest", variablePrefix+near)
		}
	}
}
