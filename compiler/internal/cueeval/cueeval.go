// Package cueeval evaluates CUE sources to plain trees.
//
// Start with [Evaluate]. CUE's evaluator cannot be interrupted or given a budget, so it runs in a worker process, a
// copy of this program. A runaway comprehension then kills the worker, not a gateway. The worker reads nothing from a
// disk or a registry.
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

// These limits apply to one evaluation. The main limit is on CPU time, not elapsed time, so that a valid policy does
// not fail just because the machine is busy.
const (
	maxCPUTime  = 10 * time.Second
	maxWallTime = 2 * time.Minute
	maxMemory   = 512 << 20
)

// File is a CUE source.
type File struct {
	Name string
	Text []byte
}

// Sources contains the CUE files and the merged YAML that are unified into one value.
type Sources struct {
	Policy []File
	YAML   *syntax.Node
}

// Input is a document's sources. Each test file is evaluated separately, and may refer to the policy's definitions.
type Input struct {
	Sources
	Tests []File
	// Included contains the sources of each included directory. Each is also evaluated alone, and a value that depends on
	// another directory then becomes a [syntax.Open] node.
	Included []Sources
}

// Output contains the evaluated values as plain trees, or the mistakes that evaluation found.
type Output struct {
	Policy          *syntax.Node
	Tests, Included []*syntax.Node
	Errors          syntax.Errors
}

var errNotInitialized = errors.New(
	"this program cannot evaluate CUE: call compiler.Init first in main, or in a test's TestMain")

// Evaluate returns the sources' values, or their mistakes as the error.
func Evaluate(in Input) (*Output, error) {
	if !initialized.Load() {
		return nil, errNotInitialized
	}
	program, err := os.Executable()
	var request, response, stderr bytes.Buffer
	if err = errors.Join(err, gob.NewEncoder(&request).Encode(in)); err != nil {
		return nil, fmt.Errorf("start CUE's evaluator: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxWallTime)
	defer cancel()
	worker := exec.CommandContext(ctx, program, workerArgument)
	worker.Stdin, worker.Stdout, worker.Stderr = &request, &response, &stderr
	// Replace the environment, so that CUE_* variables cannot change a policy's meaning. GOMAXPROCS is low because on
	// more cores the garbage collector would use up the CPU limit sooner. GORACE stops the race detector from sleeping at
	// exit.
	worker.Env = []string{"GOMAXPROCS=2", "GORACE=atexit_sleep_ms=0"}
	if err := worker.Run(); worker.ProcessState == nil {
		return nil, fmt.Errorf("start CUE's evaluator: %w", err)
	} else if err != nil {
		return nil, workerError(in, worker.ProcessState, stderr.String())
	}
	var out Output
	if err := gob.NewDecoder(&response).Decode(&out); err != nil {
		return nil, fmt.Errorf("read the answer of CUE's evaluator: %w", err)
	}
	if err := out.Errors.Err(); err != nil {
		return nil, err
	}
	out.Policy.CopyPlaces(in.YAML)
	for i, part := range out.Included {
		part.CopyPlaces(in.Included[i].YAML)
	}
	return &out, nil
}

func workerError(in Input, state *os.ProcessState, stderr string) error {
	problem := fmt.Sprintf("needs more than the limit of %d MiB of memory", maxMemory>>20)
	switch {
	case state.ExitCode() == exitTime:
		problem = fmt.Sprintf("takes more than the limit of %s of processor time", maxCPUTime)
	case strings.Contains(stderr, "stack overflow"):
		problem = "recurses too deeply"
	case state.ExitCode() != exitMemory && !strings.Contains(stderr, "memory"):
		first, _, _ := strings.Cut(stderr, "\n")
		problem = fmt.Sprintf("failed (%s: %s)", state, plain.Cut(first, 200))
	}
	var errs syntax.Errors
	errs.Addf(likelyRunaway(in), "evaluating the CUE files %s", problem).
		Hintf("look for a comprehension, a recursion or a repetition that runs away, starting here")
	return errs
}

func startOf(f File) lang.Place { return lang.Place{File: f.Name, Line: 1, Column: 1} }
