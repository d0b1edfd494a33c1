package login

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Browser returns a function that opens an address in the person's browser. The browser gets `env`, less mcpfw's own
// variables, which may have keys.
func Browser(env []string) func(address string) error {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.HasPrefix(strings.ToUpper(entry), "MCPFW_")
	})
	return func(address string) error {
		err := errors.New("there is no display for a browser")
		for _, words := range browserCommands(runtime.GOOS, env, address) {
			cmd := exec.CommandContext(context.Background(), words[0], words[1:]...) // the browser outlives the sign-in
			cmd.Env = env
			if err = cmd.Run(); err == nil {
				return nil
			}
			err = fmt.Errorf("the browser did not start (%s: %w)", words[0], err)
		}
		return err
	}
}

// browserCommands returns the commands to try. No shell reads them, since a server chooses the address.
func browserCommands(system string, env []string, address string) (commands [][]string) {
	variable := func(name string) string {
		for _, entry := range env {
			if value, found := strings.CutPrefix(entry, name+"="); found {
				return strings.TrimSpace(value)
			}
		}
		return ""
	}
	// By convention, BROWSER is a list of commands, in which %s may stand for the address.
	for _, command := range filepath.SplitList(variable("BROWSER")) {
		words := strings.Fields(command)
		if _, err := exec.LookPath(command); err == nil {
			words = []string{command} // its path may have spaces
		}
		if i := slices.Index(words, "%s"); i > 0 {
			commands = append(commands, slices.Replace(words, i, i+1, address))
		} else if len(words) > 0 {
			commands = append(commands, append(words, address))
		}
	}
	switch {
	case len(commands) > 0:
		return commands
	case system == "windows":
		return [][]string{{"rundll32", "url.dll,FileProtocolHandler", address}}
	case variable("DISPLAY")+variable("WAYLAND_DISPLAY") == "" && variable("SSH_CONNECTION") != "":
		return nil // the person is not at this machine's screen
	case system == "darwin":
		return [][]string{{"open", address}}
	case variable("WSL_DISTRO_NAME") != "":
		return [][]string{{"wslview", address}, {"rundll32.exe", "url.dll,FileProtocolHandler", address}}
	case variable("DISPLAY")+variable("WAYLAND_DISPLAY") == "":
		return nil // xdg-open would start a browser for text
	}
	return [][]string{{"xdg-open", address}}
}
