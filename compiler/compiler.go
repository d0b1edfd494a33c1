// Package compiler turns a policy directory into a bundle, its tests and a source map.
//
// Start with [Compile]. It reads the files into one tree (source.go), checks the tree against the schema, builds a
// document (document.go), and expands levels, presets and bases (resolve.go). Each step runs only if the step before it
// found no error, so that one mistake gives one message.
//
// Package lang defines the language's terms, such as guard, base and pin. Most methods of compilation are named after a
// part of the language (rule, server, duration): each builds that part from its syntax node, and records any mistakes
// in the errs field.
//
// A program that compiles CUE files must call [Init] first.
package compiler

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/compiler/internal/cueeval"
	"github.com/mcpfw/mcpfw/compiler/internal/schema"
	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Init lets this program compile CUE files. Call it first in main, or in a test's TestMain.
//
// CUE is evaluated in a copy of the running program, because only a process can be limited in time and memory.
// In that copy, Init does the evaluation and exits. Otherwise it returns at once.
func Init() { cueeval.Init() }

// Result is a compiled policy directory.
type Result struct {
	Bundle   *bundle.Bundle
	Tests    []lang.Test
	Accept   []lang.Accept
	Sources  lang.Sources
	Included lang.Included
	// IncludedDirs has every directory that was included, directly or not.
	IncludedDirs []string
	// CAFiles has the files whose certificates are in the bundle.
	CAFiles []string
}

// Compile compiles a directory. Its error lists the mistakes in the sources, each with a place and a hint.
func Compile(dir string) (*Result, error) { return CompileFS(disk{}, filepath.ToSlash(dir)) }

// CompileFS is [Compile] for a directory of fsys. An `include` cannot leave fsys.
func CompileFS(fsys fs.FS, dir string) (*Result, error) {
	c, err := readAndCheck(fsys, dir)
	if err != nil {
		return nil, err
	}
	doc := c.document()
	if err := c.errs.Err(); err != nil {
		return nil, err
	}
	disputed, err := c.applyPins(doc)
	if err != nil {
		return nil, err
	}
	result := &Result{Included: c.bindIncluded(doc, disputed)}
	result.Tests, result.Accept = c.tests()
	if err := c.errs.Err(); err != nil {
		return nil, err
	}
	if err := resolve(doc); err != nil {
		return nil, err
	}
	c.recordPolicies(doc)
	result.Sources, result.CAFiles = c.sources, c.caFiles
	for _, d := range c.included {
		result.IncludedDirs = append(result.IncludedDirs, c.displayPath(d.path))
	}
	result.Bundle, err = bundle.New(doc)
	if err != nil {
		return nil, err
	}
	return result, nil
}

// SourceError is one mistake in a source file, with its Place, Message and Hint.
type SourceError = syntax.Error

// SourceErrors returns the mistakes listed in an error from [Compile], or nil for any other error.
func SourceErrors(err error) []*SourceError {
	all, _ := errors.AsType[syntax.Errors](err)
	return all
}

// Servers returns the servers that a directory declares. It does not read the lock file, so their Tools are empty.
func Servers(dir string) (map[string]lang.Server, error) {
	return ServersFS(disk{}, filepath.ToSlash(dir))
}

// ServersFS is [Servers] for a directory of fsys.
func ServersFS(fsys fs.FS, dir string) (map[string]lang.Server, error) {
	c, err := readAndCheck(fsys, dir)
	if err != nil {
		return nil, err
	}
	servers := buildMap(c.root.Get("servers"), c.server)
	return servers, c.errs.Err()
}

// JSONSchema returns the schema of source files as a JSON Schema, for editors.
func JSONSchema() *jsonval.Value { return schema.JSON() }

// A compilation is the state of one run of the compiler.
type compilation struct {
	fsys      fs.FS
	edited    map[string][]byte        // replacement contents for files, keyed by displayPath
	own       *directory               // the directory being compiled
	included  []*directory             // in dependency order
	owners    map[entryName]*directory // the directory that declares each included entry
	root      *syntax.Node
	testFiles []*syntax.Node
	errs      syntax.Errors
	sources   lang.Sources
	caFiles   []string
	lists     map[string][]string // the names of the egress lists; checking a rule does not need their entries
}

// readAndCheck reads a directory's sources and checks them against the schema.
func readAndCheck(fsys fs.FS, dir string) (*compilation, error) {
	return readEdited(fsys, dir, nil)
}

func readEdited(fsys fs.FS, dir string, edited map[string][]byte) (*compilation, error) {
	c := &compilation{fsys: fsys, edited: edited, sources: lang.Sources{}}
	if err := c.readSources(dir); err != nil {
		return nil, err
	}
	schema.Check(&c.errs, c.root, schema.Document)
	for _, file := range c.testFiles {
		schema.Check(&c.errs, file, schema.Tests)
	}
	return c, c.errs.Err()
}

// buildMap builds a value from each entry of a mapping.
func buildMap[T any](n *syntax.Node, build func(syntax.Field) T) map[string]T {
	if n == nil || len(n.Fields) == 0 {
		return nil
	}
	out := make(map[string]T, len(n.Fields))
	for _, f := range n.Fields {
		out[f.Key] = build(f)
	}
	return out
}

// buildList builds a value from each item of a list.
func buildList[T any](n *syntax.Node, build func(*syntax.Node) T) []T {
	var out []T
	for _, item := range n.List() {
		out = append(out, build(item))
	}
	return out
}

// enum returns a scalar's text as a string type, such as [lang.Verdict].
func enum[T ~string](n *syntax.Node) T { return T(n.Str()) }
