package policy

// Every team gets the same tests, so a new one is tested as soon as it is added.
tests: [
	for team, settings in _teams
	let own = settings.projects[0]
	for case in [
		{what: "searches", tool: "search_issues", args: query: "crash", verdict: "allow", rule: "anyone-may-search"},
		{what: "writes to its project", tool: "create_issue", args: {project: own, title: "A crash"}, verdict: "allow", rule: "own-projects"},
		{what: "writes to no other", tool: "create_issue", args: {project: "HR", title: "A crash"}, verdict: "deny", rule: "default"},
		{what: "cannot delete alone", tool: "delete_issue", args: {project: own, number: 1}, verdict: "pending_approval", rule: "deleting-needs-security"},
	] {
		name: "\(team) \(case.what)"
		call: {caller: "\(team)-agent", tool: "tracker.\(case.tool)", args: case.args}
		expect: {verdict: case.verdict, rule: case.rule}
	},

	for team, settings in _teams
	let write = {caller: "\(team)-agent", tool: "tracker.create_issue", args: {project: settings.projects[0], title: "A crash"}} {
		name: "\(team) has a limit"
		steps: [
			{call: write, repeat: settings.writesPerHour, expect: "allow"},
			{call: write, expect: {verdict: "deny", rule: "writes-per-hour"}},
		]
	},
]
