// Package cueeval evaluates CUE sources to plain trees.
//
// Start with [Evaluate]. CUE's evaluator cannot be interrupted or given a budget,
// so it runs in a copy of this program, which a runaway comprehension ends
// instead of a gateway. It has no loader: nothing is read from a disk or a registry.
package cueeval

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
)

// The limits of one evaluation. Its time is the processor's, so that a busy machine refuses no policy.
const (
	maxTime   = 10 * time.Second
	maxWait   = 2 * time.Minute
	maxMemory = 512 << 20
)

// File is a CUE source.
type File struct {
	Name string
	Text []byte
}

// Sources are CUE files and YAML that are unified.
type Sources struct {
	Policy []File
	YAML   *syntax.Node
}

// Input is a document's sources. Each test file is evaluated alone, and may refer to what they define.
type Input struct {
	Sources
	Tests []File
	// Parts are evaluated each by itself, as far as that goes: what depends on other files is left open.
	Parts []Sources
}

// Output holds trees with no CUE left in them.
type Output struct {
	Policy       *syntax.Node
	Tests, Parts []*syntax.Node
	Errors       syntax.Errors
}

var errNotInitialized = errors.New(
	"this program cannot evaluate CUE: call compiler.Init first in main, or in a test's TestMain")

// Evaluate returns the sources' values, or their mistakes as the error.
func Evaluate(in Input) (*Output, error) {
	if !initialized.Load() {
		return nil, errNotInitialized
	}
	program, err := os.Executable()
	var request, answer, complaint bytes.Buffer
	if err = errors.Join(err, gob.NewEncoder(&request).Encode(in)); err != nil {
		return nil, fmt.Errorf("start CUE's evaluator: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxWait)
	defer cancel()
	worker := exec.CommandContext(ctx, program, workerArgument)
	worker.Stdin, worker.Stdout, worker.Stderr = &request, &answer, &complaint
	// CUE_* variables must not change a policy's meaning. More cores would only spend
	// its time on garbage sooner, and the race detector would wait a second at the exit.
	worker.Env = []string{"GOMAXPROCS=2", "GORACE=atexit_sleep_ms=0"}
	if err := worker.Run(); worker.ProcessState == nil {
		return nil, fmt.Errorf("start CUE's evaluator: %w", err)
	} else if err != nil {
		return nil, overLimit(in, worker.ProcessState, complaint.String())
	}
	var out Output
	if err := gob.NewDecoder(&answer).Decode(&out); err != nil {
		return nil, fmt.Errorf("read the answer of CUE's evaluator: %w", err)
	}
	if err := out.Errors.Err(); err != nil {
		return nil, err
	}
	out.Policy.Locate(in.YAML)
	for i, part := range out.Parts {
		part.Locate(in.Parts[i].YAML)
	}
	return &out, nil
}

func overLimit(in Input, state *os.ProcessState, complaint string) error {
	problem := fmt.Sprintf("needs more than the limit of %d MiB of memory", maxMemory>>20)
	switch {
	case state.ExitCode() == exitTime:
		problem = fmt.Sprintf("takes more than the limit of %s of processor time", maxTime)
	case strings.Contains(complaint, "stack overflow"):
		problem = "recurses too deeply"
	case state.ExitCode() != exitMemory && !strings.Contains(complaint, "memory"):
		first, _, _ := strings.Cut(complaint, "\n")
		problem = fmt.Sprintf("failed (%s: %s)", state, plain.Cut(first, 200))
	}
	var errs syntax.Errors
	errs.Addf(suspect(in), "evaluating the CUE files %s", problem).
		Hintf("look for a comprehension, a recursion or a repetition that runs away, starting here")
	return errs
}

func startOf(f File) lang.Place { return lang.Place{File: f.Name, Line: 1, Column: 1} }
