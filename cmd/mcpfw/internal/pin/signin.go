package pin

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// UsesSignIns reports whether the job contacts a server with `flow: user`.
func (job Job) UsesSignIns() bool {
	names, _ := job.serverNames() // Run reports the error
	return job.From == "" && slices.ContainsFunc(names, func(name string) bool {
		return job.Servers[name].UsesFlow(lang.UserSignIn)
	})
}

func (job Job) withLoginHint(name string, err error) error {
	if !operator.NeedsLogin(err) {
		return err
	}
	err = fmt.Errorf("%w\n  hint: run `%s`", err, job.LoginCommand(name))
	if job.Check {
		return fmt.Errorf("%w\n  hint: in CI, give --state a state that has a sign-in, "+
			"or check the others with --server NAME", err)
	}
	return err
}
