package toolschema

import (
	"cmp"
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

// Repair returns the schema that is enforced for a tool's inputSchema, and the faults that it found. A schema that is
// valid, or over a limit, is returned as it is. [Compile] and [ShapeOf] repair a schema themselves; whatever else
// reasons about one must too.
func Repair(schema *jsonval.Value) (*jsonval.Value, []Fault) {
	repaired, faults, err := repairWithinLimits(schema)
	if err != nil {
		return schema, nil
	}
	return repaired, faults
}

func repairWithinLimits(schema *jsonval.Value) (*jsonval.Value, []Fault, error) {
	if schema == nil {
		return nil, nil, nil
	}
	if isTooLarge(schema) {
		return nil, nil, errSchemaTooLarge
	}
	repaired, faults := repair.Schema(schema, maxSchemaObjects)
	if repaired == nil || repaired != schema && isTooLarge(repaired) {
		return nil, nil, errSchemaTooLarge
	}
	return repaired, faults, nil
}

// AnyOf returns a schema for the objects that any of the schemas accepts. One that is over the limits accepts none.
func AnyOf(schemas []*jsonval.Value) *jsonval.Value {
	return cmp.Or(repair.AnyOf(slices.DeleteFunc(slices.Clone(schemas), isTooLarge), maxSchemaObjects), schemas[0])
}

// Faults returns the faults of a schema for a person to read, those that matter first. A fault that is understood is
// listed once, however often it occurs. If the schema cannot be used at all, the only fault says why.
func Faults(schema *jsonval.Value) []Fault {
	const maxListed = 20
	if schema == nil {
		return nil
	}
	repaired, all, err := repairWithinLimits(schema)
	if err == nil {
		_, err = compile(repaired)
	}
	if err != nil {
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

var errSchemaTooLarge = fmt.Errorf("the schema is over the limit of %d bytes of text or %d objects, arrays and booleans",
	maxSchemaBytes, maxSchemaObjects)

func isTooLarge(schema *jsonval.Value) bool {
	bytes, objects := sizeOf(schema)
	return bytes > maxSchemaBytes || objects > maxSchemaObjects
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
