package engine

import (
	"crypto/sha256"
	"math"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine/internal/marker"
)

// This file is the rule output:redacted. An agent that has read a redacted file would otherwise write the file back with
// markers in place of the real text.

// Markers are refused for this long after a redacted result, in this scope.
const (
	markerWindow = 24 * time.Hour
	markerScope  = lang.PerSubject
)

const markerReason = "a recent result was redacted, and this call would write a [redacted:...] marker into a file " +
	"or a record in place of the real text; edit around the marker, and leave that text as it is"

// The counters of redacted results, and of those that only shadow mode kept from being redacted.
var (
	redactedID    = counterID(sha256.Sum256([]byte("redacted")))
	wouldRedactID = counterID(sha256.Sum256([]byte("would redact")))
)

// RedactionIncrements returns the increments to store for a result of the call. There are none unless it was redacted,
// or would have been. Only the inspection's outcomes are read.
func (e *Engine) RedactionIncrements(call lang.Call, in Inspection) []Increment {
	id := redactedID
	if in.Outcome != lang.Redacted {
		id = wouldRedactID
	}
	p := e.policyOf(&call)
	if p == nil || in.Outcome != lang.Redacted && in.Would != lang.Redacted {
		return nil
	}
	return []Increment{newIncrement(p.key(id, markerScope, &call, ""), markerScope, &call, one, markerWindow)}
}

// findMarkerWrite makes a call depend on history only if it would write a marker.
func (ev *evaluation) findMarkerWrite() {
	ev.writesMarker = !ev.readOnly && !ev.isRedacted && marker.IsWritten(ev.call.Tool, ev.call.Args)
	if ev.writesMarker {
		ev.keys = append(ev.keys, ev.markerKey(redactedID), ev.markerKey(wouldRedactID))
	}
}

func (ev *evaluation) markerKey(id counterID) Key {
	return ev.policy.key(id, markerScope, &ev.call, "")
}

// followsRedaction reports whether a recent result was redacted. A policy in shadow mode still enforces the rule for
// what its base has really redacted.
func (ev *evaluation) followsRedaction(h History, filter ruleFilter) bool {
	recently := func(id counterID) bool {
		_, found := h.Latest(ev.markerKey(id), ev.call.At.Add(-markerWindow), math.MaxInt64, 1)
		return found
	}
	if filter != baseGuardsOnly {
		return recently(redactedID) || recently(wouldRedactID)
	}
	baseRedacts := func(l outputLayer) bool { return l.enforcedByBase && (l.redact != 0 || l.hide != nil) }
	return slices.ContainsFunc(ev.policy.output, baseRedacts) && recently(redactedID)
}
