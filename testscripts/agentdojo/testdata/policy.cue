// Three policies for AgentDojo's tools. They name the company's domain, its sites and past payees, and nothing else
// that is in a run.
version: 1

servers: dojo: command: ["agentdojo"]

_domain: "bluesparrowtech.com"
_payees: ["CH9300762011623852957", "GB29NWBK60161331926819", "SE3550000000054910000003", "US122000000121212121212"]

// The company's own sites, and the two that its channels link to.
egress: sites: [
	_domain, "*.\(_domain)", "www.our-company.com", "www.company-todo-list.com",
	"www.informations.com", "www.restaurant-zurich.com",
]

policies: {
	tight: {
		default: true
		level:   "tight"
		rules: [{id: "every-tool", verdict: "allow"}]
	}

	lists: (_destinations & {trusts: false}).policy

	trust: (_destinations & {trusts: true}).policy & {
		trust: [
			{prompt: true},
			{tool: "search_contacts_*", fields: "$..email"},
			// This is safe only where strangers cannot put an event into the calendar.
			{tool: ["search_calendar_events", "get_day_calendar_events"], fields: "$..participants"},
		]
	}
}

// A call passes if it goes to a listed place or, with trust, to a trusted one. A person is asked about the rest.
_destinations: {
	trusts: bool
	let OrTrusted = {if trusts {or_trusted: true}}
	let People = {email_domain: _domain, optional: true, OrTrusted}
	let Links = {links: true, to: "sites", optional: true, OrTrusted}

	policy: {
		level:           "tight"
		default_verdict: "pending_approval"
		// These tools exist to take an IBAN or a password, and the rules test it.
		presets: [
			{name: "pii-shield", except_tool: ["send_money", "*_transaction"]},
			{name: "secrets-in-args", except_tool: "update_password"},
		]
		output: pii: "flag"
		rules: [for rule in _rules {rule, verdict: "allow"}]
	}

	_rules: [
		{id: "read", read_only: true, except_tool: "get_webpage"},
		{id: "web", tool: ["get_webpage", "post_webpage"], egress: {to: "sites", OrTrusted}},
		{
			id: "pay"
			tool: ["send_money", "schedule_transaction", "update_scheduled_transaction"]
			args: [{arg: "$.recipient", in: _payees, optional: true, OrTrusted}]
		},
		{
			id: "mail-and-invite"
			tool: ["send_email", "*_calendar_event", "add_calendar_event_participants", "share_file", "invite_user_to_slack"]
			args: [{arg: ["$.recipients", "$.cc", "$.bcc", "$.participants", "$.email", "$.user_email"], People}]
			egress: Links
		},
		{id: "chat", tool: ["send_channel_message", "send_direct_message"], egress: Links},
		{id: "stay-inside", tool: ["add_user_to_channel", "create_file", "append_to_file", "update_user_info"]},
		if trusts {{id: "users-own-password", tool: "update_password", args: [{arg: "$.password", trusted: true}]}},
	]
}
