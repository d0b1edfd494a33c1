// Package compiler turns a policy directory into a bundle, with its tests and
// a map back to its sources.
//
// Start with [Compile]. Files are read into one tree (source.go), checked against
// the schema, built into a document (document.go), and levels, presets and bases
// are laid in (resolve.go). Each step runs only if the one before found no
// mistake, so that one mistake gives one message.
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
}

// Compile compiles a directory. Its error lists the mistakes, each with a place and a hint.
func Compile(dir string) (*Result, error) { return CompileFS(disk{}, filepath.ToSlash(dir)) }

// CompileFS is [Compile] for a directory of fsys, within which `include` must stay.
func CompileFS(fsys fs.FS, dir string) (*Result, error) {
	c, err := read(fsys, dir)
	if err != nil {
		return nil, err
	}
	doc := c.document()
	if err := c.errs.Err(); err != nil {
		return nil, err
	}
	disputed, err := c.pin(doc)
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
	result.Sources = c.sources
	if result.Bundle, err = bundle.New(doc); err != nil {
		return nil, err
	}
	return result, nil
}

// Mistake is one mistake in a source file, with its Place, Message and Hint.
type Mistake = syntax.Error

// Mistakes returns those that an error of [Compile] lists. Other errors list none.
func Mistakes(err error) []*Mistake {
	all, _ := errors.AsType[syntax.Errors](err)
	return all
}

// Servers returns the servers that a directory declares, without their pins.
func Servers(dir string) (map[string]lang.Server, error) {
	return ServersFS(disk{}, filepath.ToSlash(dir))
}

// ServersFS is [Servers] for a directory of fsys.
func ServersFS(fsys fs.FS, dir string) (map[string]lang.Server, error) {
	c, err := read(fsys, dir)
	if err != nil {
		return nil, err
	}
	servers := each(c.root.Get("servers"), c.server)
	return servers, c.errs.Err()
}

// JSONSchema returns the schema of source files as a JSON Schema, for editors.
func JSONSchema() *jsonval.Value { return schema.JSON() }

// A compilation is the state of one run of the compiler.
type compilation struct {
	fsys      fs.FS
	edited    map[string][]byte // texts that stand in for files, by their shown names
	own       *directory
	included  []*directory             // each after those that it includes
	owners    map[entryName]*directory // of the included entries
	root      *syntax.Node
	testFiles []*syntax.Node
	errs      syntax.Errors
	sources   lang.Sources
	lists     map[string][]string // the egress lists' names, with no entries: all that checking a rule needs
}

// read returns a compilation whose trees fit the schema.
func read(fsys fs.FS, dir string) (*compilation, error) {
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

// each builds a value from each entry of a mapping.
func each[T any](n *syntax.Node, build func(syntax.Field) T) map[string]T {
	if n == nil || len(n.Fields) == 0 {
		return nil
	}
	out := make(map[string]T, len(n.Fields))
	for _, f := range n.Fields {
		out[f.Key] = build(f)
	}
	return out
}

// all builds a value from each item of a list.
func all[T any](n *syntax.Node, build func(*syntax.Node) T) []T {
	var out []T
	for _, item := range n.List() {
		out = append(out, build(item))
	}
	return out
}

func word[T ~string](n *syntax.Node) T { return T(n.Str()) }
