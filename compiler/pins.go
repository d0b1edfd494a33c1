package compiler

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// applyPins fills in each server's pinned tools. It uses the first lock file that lists the server: the compiled
// directory's own, and then those of included directories. It returns the disputed tools: those whose readOnlyHint in
// that lock file differs from the hint that an included directory pins.
func (c *compilation) applyPins(doc *lang.Document) (disputed []string, err error) {
	for _, d := range slices.Backward(c.own.closure) {
		name := path.Join(d.path, lockfile.Name)
		data, err := c.readRegular(name, lockfile.MaxBytes)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read the pins: %w", err)
		}
		file, err := lockfile.Parse(c.displayPath(name), data)
		if err != nil {
			return nil, err
		}
		d.lock = file.Servers
		c.recordPins(c.displayPath(name), data)
	}
	for f := range c.root.Get("servers").Entries() {
		server := doc.Servers[f.Key]
		switch pinned, found := c.own.pins(f.Key); {
		case server.Pinned && found:
			server.Instructions, server.Tools = pinned.Instructions, make(map[string]lang.Tool, len(pinned.Tools))
			overrides := c.readOnlyOverrides(f, pinned)
			for name, definition := range pinned.Tools {
				readOnly, overridden := overrides[name]
				if !overridden {
					readOnly = readOnlyHint(definition)
				}
				if !overridden && c.isDisputed(f.Key, name, readOnly) {
					disputed = append(disputed, f.Key+"."+name)
				}
				server.Tools[name] = lang.Tool{Hash: lang.ToolHash(definition), Definition: definition, ReadOnly: readOnly}
			}
			doc.Servers[f.Key] = server
		case server.Pinned && !server.Disabled:
			c.errs.Addf(f.Place, "server %q has no pins in %s", f.Key, lockfile.Name).
				Hintf("run `mcpfw pin %s`; or set `pinned: false`, and its tools and arguments go unchecked",
					c.displayPath(c.own.path))
		}
	}
	slices.Sort(disputed)
	return disputed, nil
}

func readOnlyHint(definition *jsonval.Value) bool {
	return definition.Get("annotations").Get("readOnlyHint").True()
}

// isDisputed reports whether an included directory that declares the server pins a different readOnlyHint for a tool. A
// tool with no pin counts as not read-only.
func (c *compilation) isDisputed(server, tool string, readOnly bool) bool {
	return slices.ContainsFunc(c.included, func(d *directory) bool {
		pinned, _ := d.pins(server)
		return readOnlyHint(pinned.Tools[tool]) != readOnly && d.entry("servers", server) != nil
	})
}

// readOnlyOverrides evaluates a server's `read_only` mapping, from globs to booleans. It returns the boolean for each
// pinned tool that a glob matches.
func (c *compilation) readOnlyOverrides(server syntax.Field, pinned lockfile.Server) map[string]bool {
	// A mapping has no order, so if several globs match a tool, the glob with the most literal characters wins. On a tie,
	// `false` wins.
	overrides, weights := map[string]bool{}, map[string]int{}
	for f := range server.Value.Get("read_only").Entries() {
		text := strings.TrimPrefix(f.Key, server.Key+".")
		glob, readOnly, used := match.NewGlob(text), f.Value.Bool(false), false
		weight := 2 * (len(text) - strings.Count(text, "*") - strings.Count(text, "?"))
		if !strings.ContainsAny(text, "*?") {
			weight++
		}
		for name := range pinned.Tools {
			if !glob.Match(name) && name != f.Key {
				continue
			}
			used = true
			if best, overridden := weights[name]; !overridden || weight > best || weight == best && !readOnly {
				overrides[name], weights[name] = readOnly, weight
			}
		}
		if !used && !c.errs.Full() {
			c.errs.Addf(f.Place, "no pinned tool of server %q matches %s", server.Key, syntax.Quote(f.Key)).
				Hintf("%s", syntax.Suggest(text, slices.Sorted(maps.Keys(pinned.Tools))))
		}
	}
	return overrides
}

// recordPins adds the position of each tool in a lock file to the source map. data must already have been parsed
// without error.
func (c *compilation) recordPins(name string, data []byte) {
	const toolDepth = 4 // the objects around a tool: the root, "servers", one server, and "tools"
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	line, counted := 1, 0
	for {
		if _, err := dec.ReadToken(); err != nil {
			return
		}
		if _, tokens := dec.StackIndex(dec.StackDepth()); dec.StackDepth() != toolDepth || tokens%2 == 0 {
			continue
		}
		offset := int(dec.InputOffset())
		line, counted = line+bytes.Count(data[counted:offset], []byte("\n")), offset
		key := lang.SourceKey(slices.Collect(dec.StackPointer().Tokens())...)
		c.sources[key] = lang.Place{File: name, Line: line, Column: 2*toolDepth + 1}
		_ = dec.SkipValue() // after an error here, the next ReadToken fails too
	}
}
