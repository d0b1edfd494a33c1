package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/hook"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// HookConfig has the settings of one run of a coding agent's hook, named like the flags of `mcpfw hook`.
type HookConfig struct {
	Agent lang.CodingAgent
	// Err, if set, is a mistake in the settings. The event is refused with it.
	Err error

	URL, Key string // of the gateway that judges the event; without one, the hook does, by the next fields

	Policy     string // the absolute path of what Load reads
	Load       func() (*bundle.Bundle, error)
	OwnFiles   engine.OwnFiles
	State      string
	Caller     string
	Shadow     bool
	RecordArgs bool

	// HasStopHook, if set, reports whether an agent that has started in a folder has a hook whose reason it would report
	// as a prompt.
	HasStopHook func(agent lang.CodingAgent, folder string) bool

	Timeout      time.Duration // the agent's time limit for the hook
	ApprovalWait time.Duration
}

// CheckHookURL returns the error that a hook would have with this address of a gateway.
func CheckHookURL(address string) error {
	_, err := hook.NewRemote(address, "")
	return err
}

// RunHook reads one event from `in`, and writes the agent's answer to `out`. It answers before the agent's time limit,
// and at once if ctx ends. The process must then exit, with status 2 and the error's text if there is an error.
func RunHook(ctx context.Context, cfg HookConfig, in io.Reader, out io.Writer) error {
	// The rest of the time is for the start of this process and for its exit, on a busy machine.
	limit := cfg.Timeout - min(cfg.Timeout/5, 5*time.Second)
	deadline := time.NewTimer(limit)
	run := &hookRun{cfg: cfg, stdin: hook.Stdin{Agent: cfg.Agent, Reader: in}, waitUntil: time.Now().Add(limit / 10 * 9)}
	answers, finished := make(chan hook.Answer, 1), make(chan struct{})
	go func() {
		defer close(finished)
		answers <- run.answer(ctx)
		run.finish(ctx)
	}()
	var answer hook.Answer
	select {
	case answer = <-answers:
		defer func() {
			select {
			case <-finished:
			case <-ctx.Done():
			case <-deadline.C:
			case <-time.After(2 * upkeepTime): // It may be waiting for a lock.
			}
		}()
	case <-ctx.Done():
		answer = run.fail(errors.New("the hook was told to stop"))
	case <-deadline.C:
		cause := "the hook had no answer after %s; its state may be locked, or its gateway slow"
		if _, ended := run.stdin.SoFar(); !ended {
			cause = "the event had not ended after %s"
		}
		answer = run.fail(fmt.Errorf(cause, limit))
	}
	var err error
	if answer.JSON != nil {
		_, err = out.Write(append(answer.JSON.Bytes(), '\n'))
	}
	if answer.Refusal != "" {
		return errors.New(answer.Refusal)
	}
	return err
}

// A hookRun is a gateway for one event: it has no servers, no gate and no background work.
type hookRun struct {
	cfg       HookConfig
	stdin     hook.Stdin
	waitUntil time.Time
	store     *store.Store
}

func (r *hookRun) fail(cause error) hook.Answer {
	ev, _ := r.stdin.SoFar()
	return ev.Fail(cmp.Or(r.cfg.Err, cause))
}

func (r *hookRun) answer(ctx context.Context) (answer hook.Answer) {
	defer func() {
		if recover() != nil {
			answer = r.fail(errors.New("the hook has failed inside"))
		}
	}()
	ev, err := r.stdin.Read(ctx)
	switch {
	case err == nil && ev.IsIgnored():
		return ev.Pass()
	case err != nil || r.cfg.Err != nil:
		return r.fail(err)
	case r.cfg.URL != "":
		remote, err := hook.NewRemote(r.cfg.URL, r.cfg.Key)
		if err != nil {
			return r.fail(err)
		}
		return remote.Answer(ctx, ev, r.client(ev))
	}
	e, handler, err := r.open(ctx)
	if err != nil {
		return r.fail(err)
	}
	client := r.client(ev)
	client.Caller, client.Subject, client.Trusted = cmp.Or(r.cfg.Caller, auth.Anonymous), localSubject(), true
	return handler.Answer(ctx, e, ev, client)
}

func (r *hookRun) open(ctx context.Context) (*engine.Engine, *hook.Handler, error) {
	cfg := &r.cfg
	// The agent waits for this start at every call, so the store is opened while the policy is prepared.
	opened := make(chan error, 1)
	go func() {
		var err error
		r.store, err = store.Open(ctx, cfg.State, store.Options{Timeout: cfg.Timeout})
		opened <- err
	}()
	e, err := r.loadEngine()
	if err := cmp.Or(err, <-opened); err != nil {
		return nil, nil, err
	}
	if err := r.store.Rules.RecordNewLoad(ctx, cfg.Policy, e.Document(), e.Digest()); err != nil {
		return nil, nil, fmt.Errorf("record the load: %w", err)
	}
	service, err := approval.New(ctx, r.store, approval.Options{})
	if err != nil {
		return nil, nil, err
	}
	options := enforce.Options{Engine: func() *engine.Engine { return e }, RecordArgs: cfg.RecordArgs}
	return e, &hook.Handler{Enforcer: enforce.New(r.store, service, options), Store: r.store}, nil
}

func (r *hookRun) loadEngine() (*engine.Engine, error) {
	b, err := r.cfg.Load()
	if err != nil {
		return nil, err
	}
	e, err := engine.New(b.Document, b.Digest, engine.Options{Shadow: r.cfg.Shadow})
	if err := cmp.Or(err, checkLocalCaller(b.Document, r.cfg.Caller)); err != nil {
		return nil, err
	}
	return e.WithOwnFiles(r.cfg.OwnFiles), nil
}

// client returns what the agent tells its hooks by their environment.
func (r *hookRun) client(ev *hook.Event) hook.Client {
	home, _ := os.UserHomeDir()
	// Only Copilot runs the same line twice for one call, and it names the folder of each one's settings.
	name := sha256.Sum256(fmt.Appendf(nil, "%q%q", os.Args, os.Getenv("COPILOT_HOOK_DIR")))
	folders := match.CleanFolders(lang.Folders{Home: home, Cwd: os.Getenv(ev.ProjectVariable())})
	client := hook.Client{
		Home: folders.Home, Project: folders.Cwd, Hook: fmt.Sprintf("%x", name[:8]),
		Unattended: os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") == "0",
		Wait:       max(0, min(r.cfg.ApprovalWait, time.Until(r.waitUntil))),
	}
	start := cmp.Or(client.Project, ev.Folder())
	if agent := ev.PromptsAgent(); agent != "" && r.cfg.HasStopHook != nil {
		client.HasStopHook = r.cfg.HasStopHook(agent, start)
	}
	if start != "" && isHomeOrAbove(start, home) {
		client.Project = cmp.Or(client.Home, "/") // under a name by which the engine knows it
	}
	return client
}

// upkeepTime is short, since the agent waits for the process to exit. A later hook goes on with what is left.
const upkeepTime = time.Second

// finish does what a gateway does in the background. The answer is given already, so a failure changes nothing.
func (r *hookRun) finish(ctx context.Context) {
	if r.store == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, upkeepTime)
	defer cancel()
	_ = r.store.MaintainIfDue(ctx)
	_ = r.store.Close()
}
