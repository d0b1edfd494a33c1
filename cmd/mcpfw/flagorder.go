package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags before its arguments, where the flag parser wants them.
func flagsFirst(commands []*cli.Command, args []string) []string {
	if len(args) < 2 || slices.Contains(args, completionFlag) {
		return args
	}
	command := findCommand(commands, args[1])
	if command == nil {
		return args
	}
	flags, operands := splitFlags(command, args[2:])
	if len(operands) > 0 && findCommand(command.Subcommands, operands[0]) != nil {
		// Flags written before a subcommand are the subcommand's.
		rest := slices.Clone(args[2:])
		i := slices.Index(rest, operands[0])
		rest = slices.Concat(args[1:2], operands[:1], slices.Delete(rest, i, i+1))
		return slices.Concat(args[:1], flagsFirst(command.Subcommands, rest))
	}
	if len(operands) > 0 {
		flags = append(flags, "--")
	}
	return slices.Concat(args[:2], flags, operands)
}

const completionFlag = "--generate-bash-completion"

func findCommand(commands []*cli.Command, name string) *cli.Command {
	i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(name) })
	if i < 0 {
		return nil
	}
	return commands[i]
}

func splitFlags(command *cli.Command, args []string) (flags, operands []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return flags, append(operands, args[i+1:]...)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case i+1 == len(args):
			return append(flags, arg), nil // the parser reports the missing value
		default:
			flags = append(flags, arg, args[i+1])
			i++
		}
	}
	return flags, operands
}

func takesValue(command *cli.Command, name string) bool {
	for _, flag := range command.Flags {
		if f, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(f.Names(), name) {
			return f.TakesValue()
		}
	}
	return slices.ContainsFunc(command.Subcommands, func(sub *cli.Command) bool { return takesValue(sub, name) })
}
