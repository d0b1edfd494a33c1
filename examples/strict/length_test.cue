// In CUE, which can make a long text.
tests: [{
	name: "text has a ceiling"
	steps: [
		{call: {tool: "ops.send_message", args: {channel: "team", text: 2000 * "a"}}, expect: "pending_approval"},
		{call: {tool: "ops.send_message", args: {channel: "team", text: 2001 * "a"}}, expect: {verdict: "deny", rule: "long-text"}},
	]
}]
