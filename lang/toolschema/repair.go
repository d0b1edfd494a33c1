package toolschema

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema/internal/repair"
)

// Fault is a part of a schema that cannot be enforced as it is written.
type Fault = repair.Fault

// What becomes of a [Fault].
const (
	Understood = repair.Understood
	LeftOut    = repair.LeftOut
	Refuses    = repair.Refuses
)

// Repair returns the schema that is enforced for a tool's inputSchema, and the faults that it found. A valid schema is
// returned as it is. [Compile] and [ShapeOf] call it themselves; whatever else reasons about a schema must too.
func Repair(schema *jsonval.Value) (*jsonval.Value, []Fault) {
	if schema == nil || checkSize(schema) != nil {
		return schema, nil
	}
	return repair.Schema(schema)
}

// AnyOf returns a schema for the objects that any of the schemas accepts. One that is over the limits accepts none.
func AnyOf(schemas []*jsonval.Value) *jsonval.Value {
	usable := slices.DeleteFunc(slices.Clone(schemas), func(schema *jsonval.Value) bool { return checkSize(schema) != nil })
	if len(usable) == 0 {
		return schemas[0]
	}
	return repair.AnyOf(usable)
}

// Faults returns the faults of a schema for a person to read, those that matter first. A fault that is understood is
// listed once, however often it occurs. If the schema cannot be used at all, the only fault says why.
func Faults(schema *jsonval.Value) []Fault {
	const maxListed = 20
	if schema == nil {
		return nil
	}
	repaired, all := Repair(schema)
	if _, err := compile(repaired); err != nil {
		return []Fault{{Effect: Refuses, Message: err.Error() + ", so every call of the tool is denied"}}
	}
	var faults, understood []Fault
	places := map[string]int{}
	for _, f := range all {
		if f.Effect != Understood {
			faults = append(faults, f)
			continue
		}
		places[f.Message]++
		if places[f.Message] == 1 {
			understood = append(understood, f)
		}
	}
	for _, f := range understood {
		if n := places[f.Message]; n > 1 {
			f.Message += fmt.Sprintf(" (in %d places)", n)
		}
		faults = append(faults, f)
	}
	if more := len(faults) - maxListed; more > 1 {
		faults = append(faults[:maxListed],
			Fault{Effect: faults[maxListed].Effect, Message: fmt.Sprintf("%d more faults are not listed", more)})
	}
	return faults
}

// The limits on a schema.
const (
	maxSchemaBytes   = 1 << 20
	maxSchemaObjects = 10_000
)

func checkSize(schema *jsonval.Value) error {
	if bytes, objects := sizeOf(schema); bytes > maxSchemaBytes || objects > maxSchemaObjects {
		return fmt.Errorf("the schema is over the limit of %d bytes of text or %d objects, arrays and booleans",
			maxSchemaBytes, maxSchemaObjects)
	}
	return nil
}

// sizeOf counts a boolean like an object, because true and false are schemas too.
func sizeOf(v *jsonval.Value) (bytes, objects int) {
	bytes = len(v.Literal())
	if kind := v.Kind(); kind == jsonval.Object || kind == jsonval.Array || kind == jsonval.Bool {
		objects = 1
	}
	for _, m := range v.Children() {
		childBytes, childObjects := sizeOf(m.Value)
		bytes, objects = bytes+len(m.Key)+childBytes, objects+childObjects
	}
	return bytes, objects
}

// ToolFaults returns the [Faults] of the schemas that a tool has in its forms, each once.
func ToolFaults(schemas []*jsonval.Value) (all []Fault) {
	for _, schema := range schemas {
		for _, f := range Faults(schema) {
			if !slices.Contains(all, f) {
				all = append(all, f)
			}
		}
	}
	return all
}
