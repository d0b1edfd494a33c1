package callfile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// ParseStep reads a step from a JSON object, such as one line of a file of calls.
func ParseStep(line *jsonval.Value) (step lang.Step, err error) {
	if line.Kind() != jsonval.Object {
		return step, errors.New(`a call is a JSON object, as {"tool": "files.read", "args": {}}`)
	}
	step.Call = new(lang.Call)
	for _, m := range line.Members() {
		if err := setField(&step, m.Key, m.Value); err != nil {
			return step, err
		}
	}
	switch call := step.Call; {
	case call.Method != "" && (call.Tool != "" || call.Args != nil || call.Inputs != nil):
		return step, errors.New(`no rule reads a "method", so it stands without "tool", "args" and "inputs"`)
	case call.Method != "" || call.Tool != "":
		return step, nil
	case step.Wait != 0 && line.Len() == 1:
		step.Call = nil
		return step, nil
	}
	return step, errors.New(`a call needs a "tool"`)
}

var fieldNames = []string{
	"tool", "method", "args", "inputs", "surface", "skill", "destination", "caller", "subject", "claims", "run",
	"cwd", "home", "project", "may_run_elsewhere", "cost_cents", "at", "policy", "prompt", "result", "approve", "wait",
}

// stringFields returns the call's string fields, by their JSON names.
func stringFields(call *lang.Call) map[string]*string {
	return map[string]*string{
		"tool": &call.Tool, "surface": (*string)(&call.Surface), "skill": &call.Skill, "method": &call.Method,
		"destination": &call.Destination, "caller": &call.Caller, "run": &call.Run, "policy": &call.Policy,
		"cwd": &call.Cwd, "home": &call.Home, "project": &call.Project, "subject": &call.Subject,
	}
}

func setField(step *lang.Step, key string, v *jsonval.Value) (err error) {
	switch call := step.Call; {
	case !slices.Contains(fieldNames, key):
		return fmt.Errorf("unknown field %q%s", key, spell.Hint(key, fieldNames))
	case key == "args":
		call.Args = v
	case v.Kind() == jsonval.Null: // the same as absent
	case key == "inputs":
		call.Inputs = v
		if v.Kind() != jsonval.Object {
			err = errors.New(`write an object with an entry for each answer, as {"q": {"content": {"amount": 5}}}`)
		}
	case key == "claims":
		call.Claims = v
		if v.Kind() != jsonval.Object {
			err = errors.New(`write an object, as {"groups": ["payments"]}`)
		}
	case key == "result":
		step.Result = v
	case key == "cost_cents":
		call.CostCents, err = lang.ParseAmount(v.String())
	case key == "approve":
		step.Approve, err = boolOf(v)
	case key == "may_run_elsewhere":
		call.MayRunElsewhere, err = boolOf(v)
	case v.Kind() != jsonval.String:
		err = errors.New("write a string")
	case key == "prompt":
		step.Prompt = v.Text()
	case key == "wait":
		step.Wait, err = lang.ParseDuration(v.Text())
	case key == "at":
		call.At, err = lang.ParseTime(v.Text())
	case key == "surface" && !slices.Contains(lang.Surfaces(), lang.Surface(v.Text())):
		err = fmt.Errorf("write one of %s", lang.Surfaces())
	default:
		*stringFields(call)[key] = v.Text()
	}
	if err != nil {
		return fmt.Errorf("%q: %w", key, err)
	}
	return nil
}

func boolOf(v *jsonval.Value) (bool, error) {
	if v.Kind() != jsonval.Bool {
		return false, errors.New("write true or false")
	}
	return v.True(), nil
}

// EncodeStep encodes a step as one line of a file of calls.
func EncodeStep(step lang.Step) *jsonval.Value {
	values := map[string]*jsonval.Value{"result": step.Result}
	if step.Approve {
		values["approve"] = jsonval.NewBool(true)
	}
	if step.Prompt != "" {
		values["prompt"] = jsonval.NewString(step.Prompt)
	}
	if step.Wait != 0 {
		values["wait"] = jsonval.NewString(step.Wait.String())
	}
	if call := step.Call; call != nil {
		values["args"], values["inputs"], values["claims"] = call.Args, call.Inputs, call.Claims
		for key, text := range stringFields(call) {
			if *text != "" {
				values[key] = jsonval.NewString(*text)
			}
		}
		if call.MayRunElsewhere {
			values["may_run_elsewhere"] = jsonval.NewBool(true)
		}
		if !call.CostCents.IsZero() {
			values["cost_cents"] = jsonval.MustParse(call.CostCents.String())
		}
		if !call.At.IsZero() {
			values["at"] = jsonval.NewString(call.At.Format(time.RFC3339Nano))
		}
	}
	members := make([]jsonval.Member, len(fieldNames))
	for i, key := range fieldNames {
		members[i] = jsonval.Field(key, values[key])
	}
	return jsonval.NewObject(members...)
}
