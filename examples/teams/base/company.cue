// What the security team owns. Teams include this directory, and cannot change what it declares.
package policy

version: 1

servers: tracker: {
	url: "https://tracker.corp.example/mcp"
	headers: Authorization: "Bearer ${TRACKER_TOKEN}"
}

// A caller with no team gets this alone. No policy that extends it can loosen its guards.
policies: company: {
	default: true
	level:   "tight"
	rules: [{id: "anyone-may-search", tool: "tracker.search_issues", verdict: "allow"}]
	guards: [{
		id:      "deleting-needs-security"
		tool:    "tracker.delete_issue"
		verdict: "pending_approval"
		approvers: ["security"]
		reason: "the security team approves deletions"
	}]
}

callers: security: {claims: groups: "security", role: "developer"}

// Constraints on what teams write, in CUE or in YAML: each extends the base, and none is in shadow.
policies: [!="company"]: {extends: "company", shadow?: false}

// A team says only this much.
#Team: {
	projects: [=~"^[A-Z]+$", ...=~"^[A-Z]+$"]
	writesPerHour: *30 | int & >0 & <=200
}
_teams: [string]: #Team

for name, team in _teams {
	callers: "\(name)-agent": {claims: sub: "\(name)-agent", policy: name}
	policies: (name): {
		rules: [{
			id: "own-projects"
			tool: ["tracker.create_issue", "tracker.delete_issue"]
			args: [{arg: "$.project", in: team.projects}]
			verdict: "allow"
		}]
		guards: [{
			id:   "writes-per-hour"
			tool: "tracker.create_issue"
			rate: {max: team.writesPerHour, within: "1h"}
			verdict: "deny"
		}]
	}
}
