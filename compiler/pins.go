package compiler

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/tooldef"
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
			names := pinned.Names()
			server.Instructions, server.Tools = pinned.Instructions, make(map[string]lang.Tool, len(names))
			overrides := c.readOnlyOverrides(f, names)
			c.checkKeptText(f, names)
			for _, name := range names {
				tool := pinned.Tool(name)
				tool.Hash = tool.HashDefinitions()
				every, some := tool.ReadOnlyHints()
				readOnly, overridden := overrides[name]
				if !overridden {
					readOnly = every
				}
				if !overridden && c.isDisputed(f.Key, name, readOnly) {
					disputed = append(disputed, f.Key+"."+name)
				}
				tool.ReadOnly, tool.MayBeReadOnly = readOnly, !overridden && some && !every
				server.Tools[name] = tool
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

// checkKeptText refuses a glob in a server's `keep_pinned_text` that matches none of its pinned tools.
func (c *compilation) checkKeptText(server syntax.Field, tools []string) {
	for _, glob := range server.Value.Get("keep_pinned_text").List() {
		switch {
		case slices.ContainsFunc(tools, func(tool string) bool { return tooldef.Names(glob.Text, server.Key, tool) }):
		case glob.Text == "true" || glob.Text == "false":
			c.errs.Addf(glob.Place, "keep_pinned_text takes globs of tools, not %s", glob.Text).
				Hintf(`name the tools whose text keeps changing, or write "*" for all`)
		default:
			c.reportNoTool(glob.Place, server.Key, glob.Text, tools)
		}
	}
}

func (c *compilation) reportNoTool(at lang.Place, server, glob string, tools []string) {
	if !c.errs.Full() {
		c.errs.Addf(at, "no pinned tool of server %q matches %s", server, syntax.Quote(glob)).
			Hintf("%s", syntax.Suggest(strings.TrimPrefix(glob, server+"."), tools))
	}
}

// isDisputed reports whether an included directory that declares the server pins a different readOnlyHint for a tool. A
// tool with no pin counts as not read-only.
func (c *compilation) isDisputed(server, tool string, readOnly bool) bool {
	return slices.ContainsFunc(c.included, func(d *directory) bool {
		pinned, _ := d.pins(server)
		hint, _ := pinned.Tool(tool).ReadOnlyHints()
		return hint != readOnly && d.entry("servers", server) != nil
	})
}

// readOnlyOverrides evaluates a server's `read_only` mapping, from globs to booleans. It returns the boolean for each
// pinned tool that a glob matches.
func (c *compilation) readOnlyOverrides(server syntax.Field, tools []string) map[string]bool {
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
		for _, name := range tools {
			if !glob.Match(name) && name != f.Key {
				continue
			}
			used = true
			if best, overridden := weights[name]; !overridden || weight > best || weight == best && !readOnly {
				overrides[name], weights[name] = readOnly, weight
			}
		}
		if !used {
			c.reportNoTool(f.Place, server.Key, f.Key, tools)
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
