package main

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

const bashCompletion = `_mcpfw() {
  local word=${COMP_WORDS[COMP_CWORD]} before=("${COMP_WORDS[@]:0:COMP_CWORD}")
  # After "--" the request for completions would be an argument, and the command would run.
  [[ " ${before[*]} " == *" -- "* ]] && return
  [[ $word == -* ]] && before+=(-)
  COMPREPLY=($(compgen -W "$(SHELL=bash "${before[@]}" ` + completionFlag + ` 2>/dev/null)" -- "$word"))
}
complete -o default -F _mcpfw mcpfw
`

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script for a shell",
		ArgsUsage: "bash|zsh|fish",
		Description: "Add `source <(mcpfw completion bash)` to your shell's start-up file; " +
			"in fish, `mcpfw completion fish | source`.",
		Action: printCompletion,
	}
}

func printCompletion(c *cli.Context) error {
	shell, err := operand(c, "")
	if err != nil {
		return err
	}
	script := bashCompletion
	switch shell {
	case "bash":
	case "zsh":
		script = "autoload -U +X compinit bashcompinit && compinit && bashcompinit\n" + script
	case "fish":
		script, err = c.App.ToFishCompletion()
		if err != nil {
			return err
		}
	default:
		return usagef(c, "no completion for %q: use bash, zsh or fish", shell)
	}
	_, err = fmt.Fprint(c.App.Writer, script)
	return err
}
