package relay

import (
	"strings"
	"testing"
)

func TestFieldsAreHiddenFromTheModel(t *testing.T) {
	r := newRig(t, "")
	r.editPolicy("{pii: redact}", "{hide: [{tool: note, fields: $..dob}]}")
	for path := range turns {
		got := r.send(path, "run", `{"name": "Ann", "dob": 1990}`, "Bob, born 1990")
		if strings.Contains(got, "1990") || !strings.Contains(got, `{\"name\": \"Ann\", \"dob\": \"[redacted:field]\"}`) ||
			!strings.Contains(got, "withheld (not_json: the policy hides") {
			t.Errorf("%s: %s", path, got)
		}
	}
	r.provider.willAnswer(answer{text: "Hm.", free: true})
	r.post(messagesPath, `{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"e","name":"note","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"e","is_error":true,"content":"no such contact"}]}]}`)
	if got := r.provider.received()[0].body.String(); !strings.Contains(got, "no such contact") {
		t.Errorf("an error must be JSON too: %s", got)
	}
}
