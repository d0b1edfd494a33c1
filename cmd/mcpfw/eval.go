package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/explain"
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

func evalCommand() *cli.Command {
	return &cli.Command{
		Name:      "eval",
		Usage:     "decide one call and say why, or decide a file of calls",
		ArgsUsage: "[POLICY]",
		Description: "Exits 0 whatever the verdict. " +
			"With --calls, each line is a JSON call that is decided after those before it,\n" +
			"the other flags fill in what a line leaves out, and the answer is a line of JSON unless --format says text.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "tool", Usage: "the tool's `NAME`, as server.tool"},
			&cli.StringFlag{Name: "args", Usage: "the arguments, as `JSON`"},
			&cli.StringFlag{
				Name:  "surface",
				Usage: "the `SURFACE` where the call is seen: mcp (the default), inbound, response or egress",
			},
			&cli.StringFlag{Name: "skill", Usage: "the `NAME` of the skill that the call belongs to"},
			&cli.StringFlag{Name: "caller", Usage: "the caller's `NAME`"},
			&cli.StringFlag{Name: "subject", Usage: "the person's or service's `NAME`", DefaultText: "the key's subject"},
			&cli.StringFlag{Name: "claims", Usage: "the claims of the caller's token, as `JSON`"},
			atFlag("the call's `TIME`, as 2027-03-31T09:30:00+02:00"),
			&cli.StringFlag{Name: "policy", Usage: "decide by the policy of this `NAME`, not by the caller's"},
			&cli.StringFlag{Name: "destination", Usage: "the `URL` or host that the call reaches"},
			&cli.StringFlag{Name: "cwd", Usage: "the agent's working `DIRECTORY`, against which relative paths are resolved"},
			&cli.BoolFlag{Name: "may-run-elsewhere", Usage: "the tool is not known to run in --cwd, as Codex's Bash in a hook"},
			&cli.StringFlag{Name: "home", Usage: "the user's home `DIRECTORY`, for {{home}} and ~"},
			&cli.StringFlag{Name: "project", Usage: "the project's `DIRECTORY`, for {{project}}"},
			&cli.StringFlag{Name: "prompt", Usage: "the `TEXT` that the user has said before the call, for `trust`"},
			&cli.StringFlag{Name: "calls", Usage: "read a call a line from `FILE`; - is standard input"},
			formatFlag(),
		},
		Action: runEval,
	}
}

func runEval(c *cli.Context) error {
	path, err := operand(c, policyHere())
	if err != nil {
		return err
	}
	call, err := callFromFlags(c)
	if err != nil {
		return err
	}
	policy, err := loadPolicy(path)
	if err != nil {
		return err
	}
	doc := policy.Bundle.Document
	e, err := engine.New(doc, policy.Bundle.Digest, engine.Options{})
	if err != nil {
		return err
	}
	if err := checkPolicyExists(doc, call.Policy); err != nil {
		return err
	}
	if _, ok := doc.Callers[call.Caller]; !ok && call.Caller != "" && len(doc.Callers) > 0 {
		hint := spell.Hint(call.Caller, slices.Collect(maps.Keys(doc.Callers)))
		fmt.Fprintf(c.App.ErrWriter, "warning: %q is not among the callers%s\n", call.Caller, hint)
	}
	trustsPrompt := func(s lang.TrustSource) bool { return s.Prompt }
	name := cmp.Or(call.Policy, e.PolicyFor(call.Caller))
	if c.IsSet("prompt") && !c.IsSet("calls") && !slices.ContainsFunc(doc.Policies[name].Trust, trustsPrompt) {
		fmt.Fprintln(c.App.ErrWriter, "warning: --prompt has no effect, as the policy has no `trust: [{prompt: true}]`")
	}
	warnOfDoubtfulFolders(c.App.ErrWriter, call.Folders)
	warnOfImpossibleToken(c.App.ErrWriter, doc, call)
	if !c.IsSet("at") && !doc.ReadsTime() {
		call.At = time.Time{} // so that the answers do not depend on the day
	}
	if c.IsSet("calls") {
		return evalCalls(c, e, call)
	}
	if call.Tool == lang.ScriptTool && call.Surface == "" && call.Args.Get("input").Kind() == jsonval.String {
		fmt.Fprintln(c.App.ErrWriter, "warning: for a script of Codex's code mode, add --surface response")
	}
	session := replay.New(e)
	session.Prompt(call, c.String("prompt"))
	tried := session.Explain(call)
	explanation := explain.New(session.Step(lang.Step{Call: &call}), tried, policy.Sources)
	explanation.Subject, explanation.At = doc.CompleteIdentity(call.Identity()).Subject, call.At
	if wantsJSON(c) {
		return printJSON(c.App.Writer, explanation)
	}
	return explanation.Write(c.App.Writer, doc, call.Tool)
}

func callFromFlags(c *cli.Context) (call lang.Call, err error) {
	call = lang.Call{
		Tool: c.String("tool"), Surface: lang.Surface(c.String("surface")), Skill: c.String("skill"),
		Caller: c.String("caller"), Policy: c.String("policy"), Destination: c.String("destination"),
		Folders: lang.Folders{Cwd: c.String("cwd"), Home: c.String("home"), Project: c.String("project")},
		Subject: c.String("subject"), MayRunElsewhere: c.Bool("may-run-elsewhere"),
	}
	switch {
	case c.IsSet("calls") && (c.IsSet("tool") || c.IsSet("args")):
		return call, usagef(c, "with --calls, each line has its own tool and arguments")
	case !c.IsSet("calls") && call.Tool == "":
		return call, usagef(c, "give a call with --tool, or a file of them with --calls")
	case call.Surface != "" && !slices.Contains(lang.Surfaces(), call.Surface):
		return call, usagef(c, "unknown surface %q: use mcp, inbound, response or egress", call.Surface)
	case c.IsSet("args"):
		call.Args, err = jsonval.Parse([]byte(c.String("args")), jsonval.Limits{})
		if err != nil {
			return call, usagef(c, `--args: %v; write it as '{"path": "/tmp/a"}'`, err)
		}
	}
	if c.IsSet("claims") {
		call.Claims, err = jsonval.Parse([]byte(c.String("claims")), jsonval.Limits{})
		if err == nil && call.Claims.Kind() != jsonval.Object {
			err = errors.New("not an object")
		}
		if err != nil {
			return call, usagef(c, `--claims: %v; write it as '{"groups": ["payments"]}'`, err)
		}
	}
	call.At, err = timeFromFlag(c)
	return call, err
}

// warnOfImpossibleToken warns if no gateway would give a call both its caller and its claims.
func warnOfImpossibleToken(w io.Writer, doc *lang.Document, call lang.Call) {
	switch caller, omitted := doc.Callers[call.Caller], doc.OmittedCaller(&call); {
	case call.Claims == nil:
	case omitted != "":
		fmt.Fprintf(w, "warning: these claims fit caller %q, whose policy is not the default: add --caller %s\n",
			omitted, omitted)
	case len(caller.KeySHA256) > 0:
		fmt.Fprintf(w, "warning: caller %q has a key, so at a gateway its calls have no claims\n", call.Caller)
	case !caller.Claims.MetBy(call.Claims):
		fmt.Fprintf(w, "warning: a token with only these claims does not fit caller %q, which asks for %s\n",
			call.Caller, strings.Join(caller.Claims.Names(), ", "))
	}
}

func warnOfDoubtfulFolders(w io.Writer, given lang.Folders) {
	warn := func(flag, given, clean, needs string) {
		if given != "" && clean == "" {
			fmt.Fprintf(w, "warning: --%s counts as missing: give %s\n", flag, needs)
		}
	}
	clean := match.CleanFolders(given)
	warn("cwd", given.Cwd, clean.Cwd, "an absolute path")
	warn("home", given.Home, clean.Home, "an absolute path")
	warn("project", given.Project, clean.Project, "an absolute path that is not at or above the home")
}

func checkPolicyExists(doc *lang.Document, name string) error {
	if _, ok := doc.Policies[name]; ok || name == "" {
		return nil
	}
	return fmt.Errorf("there is no policy %q%s", name, spell.Hint(name, slices.Collect(maps.Keys(doc.Policies))))
}

// evalCalls decides, in order, the calls in the file that --calls names. If a line leaves out a field such as the
// caller, the field is copied from flagDefaults.
func evalCalls(c *cli.Context, e *engine.Engine, flagDefaults lang.Call) error {
	in, name, err := openCalls(c)
	if err != nil {
		return err
	}
	defer in.Close()
	session := replay.New(e)
	session.StartAt(flagDefaults.At)
	for step, err := range callfile.Read(in, name) {
		if err != nil {
			return err
		}
		call := step.Call
		if call == nil {
			session.Step(step)
			continue
		}
		call.Surface = cmp.Or(call.Surface, flagDefaults.Surface)
		call.Skill = cmp.Or(call.Skill, flagDefaults.Skill)
		call.Caller = cmp.Or(call.Caller, flagDefaults.Caller)
		call.Subject = cmp.Or(call.Subject, flagDefaults.Subject)
		call.Claims = cmp.Or(call.Claims, flagDefaults.Claims)
		call.Policy = cmp.Or(call.Policy, flagDefaults.Policy)
		call.Destination = cmp.Or(call.Destination, flagDefaults.Destination)
		call.Folders = call.FoldersOr(flagDefaults.Folders)
		call.MayRunElsewhere = call.MayRunElsewhere || flagDefaults.MayRunElsewhere
		step.Prompt = cmp.Or(step.Prompt, c.String("prompt"))
		if err := checkPolicyExists(e.Document(), call.Policy); err != nil {
			return fmt.Errorf("%s: %w", step.Place, err)
		}
		explanation := explain.New(session.Step(step), nil, nil)
		if c.IsSet("format") && !wantsJSON(c) {
			err = explanation.WriteLine(c.App.Writer, cmp.Or(call.Tool, call.Method))
		} else {
			err = printJSONLine(c.App.Writer, explanation)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// openCalls opens the file that --calls names, or standard input.
func openCalls(c *cli.Context) (_ io.ReadCloser, name string, err error) {
	name = c.String("calls")
	if name == "-" {
		return io.NopCloser(c.App.Reader), "standard input", nil
	}
	f, err := os.Open(name)
	return f, name, err
}
