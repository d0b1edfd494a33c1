package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
)

// policySource implements gateway.Source for a bundle file or a policy directory.
type policySource struct {
	path     string
	trust    bundle.Trust
	included []string // the directories that the last successful compilation included
	caFiles  []string // and those that it took certificates from
}

func (s *policySource) Load() (*bundle.Bundle, error) {
	defer debug.FreeOSMemory() // the compiler needs much more memory than the gateway does
	res, err := loadPolicy(s.path)
	if err != nil {
		return nil, err
	}
	if len(s.trust.Keys) > 0 && res.Sources != nil {
		return nil, errors.New("--trust needs a signed bundle, not a directory\n" +
			"  hint: make one with `mcpfw compile --sign KEY -o FILE`")
	}
	s.included, s.caFiles = res.IncludedDirs, res.CAFiles
	b, err := bundle.Parse(res.Bundle.Bytes(), s.trust)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	return b, nil
}

func (s *policySource) Files() (files []string) {
	if info, err := os.Stat(s.path); err != nil || !info.IsDir() {
		return []string{s.path}
	}
	for _, dir := range append([]string{s.path}, s.included...) {
		entries, _ := os.ReadDir(dir) // Load reports the error
		for _, entry := range entries {
			if name := entry.Name(); name == lockfile.Name || compiler.IsSource(name) {
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	return append(files, s.caFiles...)
}
