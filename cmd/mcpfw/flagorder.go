package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags in front of its arguments, because the flag parser stops at the first
// argument. It refuses a flag that is given two values, since the parser would silently keep the last.
func flagsFirst(commands []*cli.Command, args []string) ([]string, error) {
	if len(args) < 2 || slices.Contains(args, completionFlag) {
		return args, nil
	}
	command := findCommand(commands, args[1])
	if command == nil {
		return args, nil
	}
	flags, operands := splitFlags(command, args[2:])
	if len(operands) > 0 && findCommand(command.Subcommands, operands[0]) != nil {
		// Flags written before a subcommand belong to the subcommand, so move its name in front of them.
		rest := slices.Clone(args[2:])
		i := slices.Index(rest, operands[0])
		rest = slices.Concat(args[1:2], operands[:1], slices.Delete(rest, i, i+1))
		rest, err := flagsFirst(command.Subcommands, rest)
		return slices.Concat(args[:1], rest), err
	}
	ordered := slices.Concat(args[:2], slices.Concat(flags...))
	if len(operands) > 0 {
		ordered = slices.Concat(ordered, []string{"--"}, operands)
	}
	return ordered, refuseRepeats(command, flags)
}

const completionFlag = "--generate-bash-completion"

func findCommand(commands []*cli.Command, name string) *cli.Command {
	i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(name) })
	if i < 0 {
		return nil
	}
	return commands[i]
}

// splitFlags separates the flags, each with its value if it has one, from the other arguments.
func splitFlags(command *cli.Command, args []string) (flags [][]string, operands []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return flags, append(operands, args[i+1:]...)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, args[i:i+1])
		case i+1 == len(args):
			return append(flags, args[i:]), nil // the parser reports the missing value
		default:
			flags = append(flags, args[i:i+2])
			i++
		}
	}
	return flags, operands
}

func takesValue(command *cli.Command, name string) bool {
	if flag, ok := findFlag(command, name).(cli.DocGenerationFlag); ok {
		return flag.TakesValue()
	}
	return slices.ContainsFunc(command.Subcommands, func(sub *cli.Command) bool { return takesValue(sub, name) })
}

func findFlag(command *cli.Command, name string) cli.Flag {
	i := slices.IndexFunc(command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
	if i < 0 {
		return nil
	}
	return command.Flags[i]
}

// refuseRepeats returns an error if a single-valued flag has two different values. The
// error shows neither, since a value may be a secret.
func refuseRepeats(command *cli.Command, flags [][]string) error {
	values := map[cli.Flag]string{}
	for _, words := range flags {
		name, value, hasValue := strings.Cut(strings.TrimLeft(strings.Join(words, "="), "-"), "=")
		if !hasValue {
			value = "true"
		}
		flag := findFlag(command, name)
		if _, isList := flag.(*cli.StringSliceFlag); flag == nil || isList {
			continue
		}
		if earlier, given := values[flag]; given && earlier != value {
			return fmt.Errorf("%s is given twice, and takes one value: remove one", withDashes(name))
		}
		values[flag] = value
	}
	return nil
}
