package hide

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// A Field is a path of members to hide.
type Field struct {
	Path  string // as in [match.ArgPath.String]
	steps []match.Step
}

// ParseField reads a path.
func ParseField(text string) (Field, error) {
	path, err := match.ParseArgPath(text)
	if err == nil && len(path.Steps()) == 0 {
		err = errors.New("the path $ names no member")
	}
	return Field{path.String(), path.Steps()}, err
}

// LastKey returns the key that is looked for in text that is not JSON, or "" if the path has none.
func (f Field) LastKey() (key string) {
	for _, step := range f.steps {
		if step.Kind == match.StepKey || step.Kind == match.StepDeepKey {
			key = step.Key
		}
	}
	return key
}

// A cursor is a field of which some steps have been taken.
type cursor struct{ field, taken int }

func with(cursors []cursor, c cursor) []cursor {
	if slices.Contains(cursors, c) {
		return cursors
	}
	return append(slices.Clip(cursors), c)
}

// atRoot adds the cursors for the top of a document.
func (h *hider) atRoot(cursors []cursor, root *jsonval.Value) []cursor {
	for i, f := range h.fields {
		cursors = with(cursors, cursor{i, 0})
		// A list is often sent as a line or a block for each element.
		if len(f.steps) > 1 && root.Kind() == jsonval.Object && f.steps[0].Kind == match.StepEach {
			cursors = with(cursors, cursor{i, 1})
		}
	}
	return cursors
}

// step moves the cursors to a child. It appends those that go on to `next`, and reports whether one ends at the child.
func (h *hider) step(cursors, next []cursor, inArray bool, index int, child jsonval.Member) (_ []cursor, ends bool) {
	add := func(c cursor) {
		if !slices.Contains(next, c) {
			next = append(next, c)
		}
	}
	for _, c := range cursors {
		steps := h.fields[c.field].steps
		var selects, stays bool
		switch step := steps[c.taken]; step.Kind {
		case match.StepKey, match.StepDeepKey:
			// A key is also looked for in each element of a list, since a policy's author may not expect one.
			selects, stays = !inArray && strings.EqualFold(step.Key, child.Key), inArray || step.Kind == match.StepDeepKey
		case match.StepIndex:
			selects = inArray && index == step.Index
		case match.StepEach:
			selects = true
		case match.StepDeepAll:
			selects, stays = child.Value.Kind() < jsonval.Array, true
		}
		if stays {
			add(c)
		}
		if selects && c.taken+1 < len(steps) {
			add(cursor{c.field, c.taken + 1})
		} else if selects {
			ends = true
			h.hid[c.field] = h.hid[c.field] || child.Value.Text() != Marker
		}
	}
	return next, ends
}

// data returns v with a marker in place of each member at which a cursor ends.
func (h *hider) data(v *jsonval.Value, cursors []cursor) *jsonval.Value {
	if v.Kind() == jsonval.String {
		return h.text(v, cursors, false)
	}
	if h.source.Rearranged {
		cursors = h.atRoot(cursors, nil)
		if isMCPResult(v) {
			return h.result(v, !h.source.Failed)
		}
	}
	var next []cursor
	index := -1
	return v.MapChildren(func(m jsonval.Member) jsonval.Member {
		index++
		var ends bool
		next, ends = h.step(cursors, next[:0], v.Kind() == jsonval.Array, index, m)
		switch {
		case ends && m.Value.Text() != Marker:
			m.Value = marker()
		case strings.EqualFold(m.Key, structuredContent), m.Key == "result" && v.Len() == 1:
			// A result may be quoted whole. And Python's SDK wraps what a tool returns, unless it is an object.
			m.Value = h.data(m.Value, h.atRoot(next, m.Value))
		default:
			m.Value = h.data(m.Value, next)
		}
		return m
	})
}

func (h *hider) root(v *jsonval.Value) *jsonval.Value { return h.data(v, h.atRoot(nil, v)) }
