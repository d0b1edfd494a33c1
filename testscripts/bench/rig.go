package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// A rig is a server on loopback, with a gateway and a bare proxy in front of it. Each proxy has its own process.
type rig struct {
	direct, gateway, bare string // URLs
	gatewayPid            int
}

func withRig(measure func(*rig) error) func(dir string) error {
	return func(dir string) error {
		handler, err := newServer()
		if err != nil {
			return err
		}
		server := httptest.NewServer(handler)
		defer server.Close()
		r := &rig{direct: server.URL + "/mcp"}

		gateway, err := gatewayCommand(dir, r.direct)
		if err != nil {
			return err
		}
		r.gateway, err = start(gateway)
		if err != nil {
			return err
		}
		defer stop(gateway)
		r.gatewayPid = gateway.Process.Pid

		self, err := os.Executable()
		if err != nil {
			return err
		}
		bare := exec.Command(self, "-bare", server.URL)
		r.bare, err = start(bare)
		if err != nil {
			return err
		}
		defer stop(bare)
		return measure(r)
	}
}

// policy returns a policy at level tight. Its 100 rules are all for the measured server, and the last one decides.
func policy(upstream string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "version: 1\nservers: {files: {url: %q}}\npolicies:\n  p:\n    level: tight\n    rules:\n", upstream)
	for n := range 99 {
		fmt.Fprintf(&b, "      - {id: r%[1]d, tool: files.tool%[1]d_*, args: [{arg: $.path, path_glob: /project%[1]d/**}], "+
			"verdict: allow}\n", n)
	}
	b.WriteString("      - {id: read, tool: files.*, read_only: true, args: [{kind: path, path_glob: /workspace/**}], " +
		"verdict: allow}\n")
	b.WriteString("callers:\n")
	for _, caller := range []string{"main", "heavy"} {
		fmt.Fprintf(&b, "  %s: {key_sha256: \"%x\"}\n", caller, sha256.Sum256([]byte(keyOf(caller))))
	}
	return b.String()
}

func keyOf(caller string) string { return "the-key-of-" + caller }

func gatewayCommand(dir, upstream string) (*exec.Cmd, error) {
	if *binary == "" {
		*binary = filepath.Join(dir, "mcpfw")
		build := exec.Command("go", "build", "-C", "../..", "-o", *binary, "./cmd/mcpfw")
		if out, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("build: %w\n%s", err, out)
		}
	}
	dir, err := os.MkdirTemp(dir, "rig")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(policy(upstream)), 0o600); err != nil {
		return nil, err
	}
	bundle := filepath.Join(dir, "bundle.json")
	for _, args := range [][]string{{"pin", dir}, {"compile", dir, "-o", bundle}} {
		if out, err := exec.Command(*binary, args...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", args[0], err, out)
		}
	}
	// The rate limit is on, so its cost is measured, but it is too high to refuse a call.
	return exec.Command(*binary, "serve", "--bundle", bundle, "--listen", "127.0.0.1:0",
		"--state", filepath.Join(dir, "state"), "--rate-limit", "100000000"), nil
}

var loopbackURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// start starts a proxy, waits until it prints its address, and returns its MCP endpoint.
func start(cmd *exec.Cmd) (string, error) {
	log, err := cmd.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	var output strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &output)); lines.Scan(); {
		if url := loopbackURL.FindString(lines.Text()); url != "" {
			go io.Copy(io.Discard, log) //nolint:errcheck // the copy ends with the process
			return url + "/mcp", nil
		}
	}
	stop(cmd)
	return "", fmt.Errorf("%s did not start:\n%s", cmd.Path, &output)
}

func stop(cmd *exec.Cmd) {
	if cmd.Process.Signal(syscall.SIGTERM) != nil {
		_ = cmd.Process.Kill() // Windows has no SIGTERM; elsewhere the process has already ended
	}
	_ = cmd.Wait() // the error only reports the signal
}
