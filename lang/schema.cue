// The policy language. #Document is all the files of a policy directory together, and #Tests is one *_test file. The
// compiler checks the rest afterwards, such as whether a pattern is well formed or a name is declared.
package policy

#Document: {
	// The language's version.
	version?: 1
	// Other directories, relative to this one, whose files belong to the document.
	include?: #Text | [...#Text]
	// The MCP servers behind the gateway.
	servers?: {[#ServerName]: #Server} | null
	// The coding agents whose built-in tools, such as Bash, the policies govern.
	agents?: #Agent | [...#Agent]
	// The policies. A caller gets its own, or else the default one.
	policies?: {[#Name]: #Policy} | null
	// Who may use the gateway.
	callers?: {[#Name]: #Caller} | null
	// Named lists of hosts, *.suffix, addresses and ranges.
	egress?: {[#ListName]: #Text | [...#Text]} | null
	// The prices of calls. The first match prices a call.
	costs?: [...#Cost] | null
	// Agent Skills folders, which the compiler scans.
	skills?: {[#Name]: #Skill} | null
	// The LLM APIs behind the relay.
	providers?: {[#Name]: #Provider} | null
	// Whether calls with no policy are recorded as gaps. Such calls are always allowed.
	observe?: bool
}

#Agent: "claude-code" | "codex" | "copilot" | "cursor" | "gemini" @noun("agent")

#Server: {
	// The address of a server that speaks Streamable HTTP.
	url?: #Text
	// Headers for url. ${NAME} is read from the gateway's environment. {{subject}} and
	// {{claims.NAME}} tell the server who calls.
	headers?: {[string]: string}
	// How the gateway gets an access token for url.
	oauth?: #OAuth
	// A PEM file with a private certificate authority for url.
	ca_file?: #Text
	// The program and arguments of a server that speaks stdio.
	command?: string | [string, ...string]
	// The program's environment. ${NAME} is read from the gateway's.
	env?: {[string]: string}
	// Globs of more of the gateway's variables that the program gets. It never gets MCPFW_*.
	inherit_env?: #Text | [...#Text]
	// The program's working directory.
	dir?: #Text
	// How long a request may take.
	timeout?: #Duration
	// The default is true.
	enabled?: bool
	// Whether calls must match the tools in mcpfw.lock.json. The default is true.
	pinned?: bool
	// Corrects the readOnlyHint of the tools that a glob matches.
	read_only?: {[#Text]: bool}
	// Globs of the tools for which a change of descriptions or titles alone is no drift.
	// Clients get the pinned text.
	keep_pinned_text?: #Text | [...#Text]
	// Convert arguments to fit the pinned schema, such as "5" for a number.
	coerce?: bool
}

#OAuth: {
	// With user, each person signs in. With exchange, the caller's token is exchanged.
	// Without it, the gateway uses client credentials.
	flow?: "user" | "exchange"
	// Optional with user: the only token endpoint that is accepted. Its host may be internal.
	token_url?: #Text
	// Optional with user: a client that is registered at the authorization server.
	client_id?:     #Text
	client_secret?: #Text
	// With user, the default is those that the server names.
	scopes?: #Text | [...#Text]
	// The server's name at the identity provider.
	audience?: #Text
	// Sent in place of the server's URL. "" sends none.
	resource?: string
} @noun("oauth section")

#Policy: {
	// Whether callers with no policy of their own get this one.
	default?: bool
	// The default is true.
	enabled?: bool
	// Sets default_verdict, presets and output, where the policy does not.
	level?: #Level
	// The verdict when no rule matches. The default is audit.
	default_verdict?: "allow" | "audit" | "pending_approval" | "deny"
	// Record verdicts, but do not enforce them.
	shadow?: bool
	// Built-in guards. `mcpfw presets` lists them.
	presets?: #PresetName | [...(#PresetName | #Preset)] | null
	// The first match decides.
	rules?: [...#Rule] | null
	// Every guard that matches applies, and can only make the verdict stricter.
	guards?: [...#Guard] | null
	// How to inspect the messages that a server sends.
	output?: #Output
	// Where trusted values come from.
	trust?: [...#Trust] | null
	// Globs of the MCP methods that pass. The default is all of the protocol's methods.
	methods?: #Texts
	// A policy whose rules run after these, and whose guards, presets and output apply too.
	extends?: #Name
}

#Trust: {
	// The words of the user's prompt, in that run only.
	prompt?: bool
	// Globs of the tools whose results vouch for values. The default is every tool.
	tool?: #Texts
	except_tool?: #Text | [...#Text]
	// The tool's pinned readOnlyHint.
	read_only?: bool
	// Paths of the results' fields that an attacker cannot write.
	fields?: #Texts
	// How long a value stays trusted. The default is 8 hours.
	within?: #Duration
} @noun("trust entry")

#Level: "tight" | "balanced" | "permissive"

#PresetName: "destructive-shell" | "ssrf" | "protected-paths" | "destructive-git" | "persistence" | "secrets-in-args" | "pii-shield" | "shell-tools" | "consequential" | "tainted-run" @noun("preset")

#Preset: {
	name!: #PresetName
	// false turns off a preset that the level includes.
	enabled?: bool
	// Overrides the preset's own verdict.
	verdict?: "audit" | "sanitize" | "pending_approval" | "deny"
	// Globs of the tools that the preset leaves alone.
	except_tool?: #Text | [...#Text]
	// For ssrf: the hosts, ranges and egress lists that it leaves alone, such as localhost:3000.
	except?: #Text | [...#Text]
	shadow?: bool
	#Requirement
}

// What it takes to release a held call.
#Requirement: {
	// Globs of the callers who may approve the calls that it holds.
	approvers?: #Texts
	// How many different subjects must approve. The default is 1.
	quorum?: int & >=1 & <=20
	// Lets the person at the client release the call.
	confirm?: "user"
}

#Output: {
	// The action on a credential. The default is auto, which blocks what is surely one, and redacts
	// passwords inside text, where most are samples.
	secrets?: "auto" | "block" | "redact" | "flag" | "ignore"
	// The action on personal data. The default is ignore.
	pii?: #Action
	// The action on injection wording. The default is flag, which gives a signal and never a verdict.
	injection?: "flag" | "ignore"
	// Detectors that are off for some tools' results.
	except?: [...#Exception]
	// Members and findings that are replaced in some tools' results.
	hide?: [...#Hide]
} @noun("output section")

#Hide: {
	tool!: #Texts
	// Paths of members, in structured content and in JSON inside text.
	fields?:    #Texts
	detectors?: #Texts
} @noun("hide entry")

#Action: "block" | "redact" | "flag" | "ignore"

#Exception: {
	tool!:      #Texts
	detectors!: #Texts
	reason!:    #Text
}

#Rule: {
	#Judgement

	// Lowest first, then in written order. The default is 100.
	priority?: int
}

#Guard: {
	#Judgement
}

// The fields that rules and guards share.
#Judgement: {
	// The name used in decisions, tests and reports.
	id!:      #ID @example("read-workspace")
	verdict!: #Verdict
	// The explanation that the agent is given.
	reason?: string
	// Record the verdict, but do not enforce it.
	shadow?: bool
	// For a rule that lets calls through: its last day, in UTC.
	expires?: #Date
	#Requirement
	#Conditions

	// Matches after earlier calls that match these steps.
	sequence?: #Sequence
	// Matches a call that would go over a limit.
	rate?: #Rate
	// With sanitize: the detectors whose findings are replaced.
	redact?: #Texts
	// With sanitize: patterns whose matches are replaced.
	redact_regex?: #Texts
	// With cap_cost: the most that may be spent.
	cap_cents?: #Amount
	// With cap_cost: whose spend counts. The default is run.
	per?: #Scope
	// With cap_cost: the time window. The default is a day.
	within?: #Duration
	// Lint findings that are waived here, each with its reason.
	nolint?: {[#Text]: #Text}
}

#Verdict: "allow" | "audit" | "sanitize" | "pending_approval" | "deny" | "cap_cost"

#Conditions: {
	// Globs of server.tool; one with no dot matches the tool of any server.
	tool?: #Texts
	// Globs of the tools that are left out.
	except_tool?: #Text | [...#Text]
	// The tool's pinned readOnlyHint. An unpinned tool is never read-only.
	read_only?: bool
	surface?: #Surface | [#Surface, ...#Surface]
	// Globs of the call's skill.
	skill?: #Texts
	// Globs of the caller's name.
	caller?: #Texts
	// Globs of the callers that are left out.
	except_caller?: #Texts
	// Globs of the person or service that calls.
	subject?: #Texts
	// Globs of the subjects that are left out.
	except_subject?: #Texts
	// The claims that the call's token must have.
	claims?: #Claims
	// Leaves out a call whose token has these claims.
	except_claims?: #Claims
	// The days and hours of the call.
	during?: #During
	// For a rule that lets calls through: the call has no argument but these.
	only_args?: #Text | [...#Text]
	// Tests of the arguments, which must all match.
	args?: [...#Clause]
	// A test of the call's destinations.
	egress?: #Egress
}

// Every claim must match. Of a list of values, any will do.
#Claims: {[#Text]: #ClaimValue}
#ClaimValue: #Scalar | [#Scalar, ...#Scalar]

#During: {
	// Such as [mon, tue].
	days?: #Texts
	// Such as "09:00-17:00", which leaves 17:00 out. Hours that cross midnight belong to their first day.
	hours?: #Text
	// The first and the last day.
	from?:  #Date
	until?: #Date
	// UTC, or a name in the IANA time zone database.
	zone!: #Text @example("Europe/Berlin")
	// Matches at all other times.
	not?: bool
} @noun("during condition")

#Surface: "mcp" | "inbound" | "response" | "egress"

#Clause: {
	// Paths of arguments: $.a.b, $.a[0], $.a[*].b, $["odd key"], $..name, $..*
	arg?: #Texts
	// In place of arg: every argument whose name implies this kind of value.
	kind?: "path" | "url" | "command"

	eq?: #Scalar | [#Scalar, ...#Scalar]
	in?: #Scalar | [#Scalar, ...#Scalar]
	contains?: #Texts
	// * is any run of characters, ? is one.
	glob?: #Texts
	// RE2, unanchored.
	regex?:  #Texts
	gt?:     number
	gte?:    number
	lt?:     number
	lte?:    number
	exists?: bool
	// A length in characters.
	longer_than?: int & >=0
	// * within a segment, ** across.
	path_glob?:    #Texts
	cidr?:         #Texts
	email_domain?: #Texts
	// The words that a command starts with; "@read-only" for the commands that only read, or "@loopback" for curl's
	// requests to this machine.
	runs?: #Texts
	// For restrictions: globs of the files that a command names.
	touches?: #Texts
	// Detectors, or the groups secret and pii.
	detect?: #Texts
	// The statements, tables and functions of a text of SQL.
	sql?: #SQL
	// The value came from a source in the policy's `trust`.
	trusted?: bool

	// A trusted value passes too.
	or_trusted?: bool
	// Inverts the operator.
	not?: bool
	// A missing value does not count against the call.
	optional?:    bool
	ignore_case?: bool
	// With path_glob or touches: a folder above a match matches too.
	ancestors?: bool
	// With path_glob, touches or runs: the paths or commands that do not match after all.
	except?: #Texts
	// With runs: globs of the files to which > and >> may write.
	redirects?: #Texts
	// With runs: globs of the variables that the line may set.
	sets?: #Texts
	// With touches: only files that the line may write count.
	writes?: bool
	// With touches: only files that the line is known to write count.
	known_writes?: bool
	// With touches: only files and folders that the line may remove, move or replace whole count.
	removes?: bool
	// With runs or touches in a restriction: a line that cannot be read matches only by what it shows.
	best_effort?: bool
	// How many values must match. The default is all in a permission and any in a restriction.
	match?: "any" | "all"
}

#SQL: {
	// mysql is also for MariaDB.
	dialect!: "postgres" | "mysql" | "sqlite" @example("postgres")
	// Required in a permission.
	statements?: #StatementKind | [#StatementKind, ...#StatementKind]
	// Globs of tables, as orders or report.*. The default is every table.
	tables?: #Texts
	// Globs of functions. A permission also allows a built-in list of harmless ones.
	functions?: #Texts
} @noun("sql operand")

#StatementKind: "select" | "insert" | "update" | "delete" | "ddl" | "transaction" | "other" @noun("kind of statement")

#Egress: {
	// Hosts, *.suffix, ranges and names of lists; "*" is everything.
	to?: #Texts
	except?: #Text | [...#Text]
	// Where the destinations are. The default is the arguments of kind url or, with links, all.
	arg?:      #Texts
	optional?: bool
	// The destinations are the links inside each text, with or without a scheme.
	links?: bool
	// A trusted destination is permitted too.
	or_trusted?: bool
} @noun("egress condition")

#Sequence: {
	after!: [#Step, ...#Step] @example("[{tool: files.read_*}]")
	within!: #Duration @example("30m")
	per?:    #Scope
}

#Step: {
	#Conditions

	// How many such calls. The default is 1.
	count?: int & >=1 & <=10000
	// Its result carried an injection signal.
	output?: "flagged"
}

#Rate: {
	max!:    #Amount   @example("10")
	within!: #Duration @example("1h")
	per?:    #Scope
	// The path of an amount to add up, in place of counting calls.
	sum?: #Text
	// The path of a value to keep a count for.
	by?: #Text
}

// Whose calls are counted. The default is caller.
#Scope: "caller" | "subject" | "policy" | "run"

#Caller: {
	// The SHA-256 of the caller's key, from `mcpfw key new`; several while one is rotated.
	key_sha256?: #KeyHash | [#KeyHash, ...#KeyHash]
	// The claims that the caller's OIDC token must have.
	claims?: #Claims
	// Of several callers that a token fits, the lowest wins. The default is 100.
	priority?: int
	// The person or service that has the key. The default is key:NAME.
	subject?: #Text
	// For a developer: the Slack users who decide as this caller, by member ID, each with their subject.
	slack_users?: {[#Text]: #Text}
	policy?: #Name
	// Decides which routes the caller may use. The default is agent.
	role?: "agent" | "member" | "developer"
	// Believe the cwd, home and project that this agent's client sends to /v1/evaluate.
	trusted_client?: bool
}

#Cost: {
	tool!:  #Texts
	cents!: #Amount
}

#Skill: {
	// The folder that holds SKILL.md, relative to this file.
	dir!: #Text
	// Globs of the tools whose calls belong to the skill.
	tools?: #Text | [...#Text]
	// The hosts that the skill may contact.
	network?: #Text | [...#Text]
	mode?: "allow" | "quarantine" | "block"
	// The folder's hash when a person reviewed it, from `mcpfw skill scan`.
	reviewed?: #Text
}

#Provider: {
	api!: "openai" | "anthropic"
	url!: #Text
	headers?: {[string]: string}
	// The first match prices an answer.
	prices?: [...#Price]
}

// Prices are in cents per million tokens.
#Price: {
	// Globs of the model's name.
	model!:       #Texts
	input!:       #Amount
	output!:      #Amount
	cache_read?:  #Amount
	cache_write?: #Amount
}

#Tests: {
	version?: 1
	tests?: [...#Test] | null
	// Attacks of the corpus that may get through.
	accept?: [...#Accept] | null
} @noun("test file")

#Test: {
	name!: #Text @example("keys stay private")
	// The policy to test. If omitted, it is the caller's policy or the default policy.
	policy?: #Name
	#Act

	// In place of call: several calls that share a history.
	steps?: [#TestStep, ...#TestStep]
}

#TestStep: {
	// How much time passes first.
	wait?: #Duration
	#Act
} @noun("step")

// The fields that a test and a test step share.
#Act: {
	call?: #Call
	// What the user has said just before the call, in its run.
	prompt?: string
	// The tool's result, if the call is allowed.
	result?: _
	// Make the call this often.
	repeat?: int & >=1 & <=100000
	// A person approves the call if it is held.
	approve?: bool
	expect?:  #Outcome | "pins" | "schema" | #Expectation
}

#Outcome: "allow" | "audit" | "sanitize" | "pending_approval" | "deny" @noun("verdict")

#Expectation: {
	verdict?: #Outcome
	// An id, preset:NAME, skill:NAME, default, pins, schema or methods.
	rule?:   #Text
	output?: "clean" | "flagged" | "redacted" | "blocked"
	// The arguments after redaction.
	args?: {[string]: _}
	// The result as it is delivered, after redaction and hiding.
	result?:  _
	signals?: #Texts
	#Requirement
}

#Call: {
	tool?: #Text
	// In place of tool: an MCP method that calls none, such as resources/list.
	method?: #Text
	args?: {[string]: _}
	// The inputResponses of a follow-up request. After the same call, it continues that call.
	inputs?: {[string]: _}
	surface?:     #Surface
	skill?:       string
	destination?: string
	caller?:      string
	run?:         string
	cost_cents?:  #Amount
	// The person or service, and the claims of their token.
	subject?: string
	claims?: {[string]: _}
	// The agent's working directory, the user's home and the project's folder, as absolute paths.
	cwd?:     string
	home?:    string
	project?: string
	// The tool is not known to run in cwd, as with Codex's Bash in a hook.
	may_run_elsewhere?: bool
	// A time, as 2030-01-31T09:00:00Z.
	at?: #Text
}

#Accept: {
	// Families, or globs of the attacks' names.
	attack!: #Texts
	// The default is every tool.
	tool?: #Texts
	// The default is every policy.
	policy?: #Texts
	reason!: #Text
	// The last day, in UTC, on which the attacks are accepted.
	expires?: #Date
} @noun("accept entry")

#Text: string & !=""
#Texts: #Text | [#Text, ...#Text]
#Scalar: string | number | bool
#Amount: number & >=0

#Duration:   =~"^([0-9]+(ms|s|m|h|d))+$"                  @hint("write a whole number and a unit, as 30s, 10m, 2h or 7d")
#Date:       =~"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"             @hint("write year, month and day, as 2027-03-31")
#ID:         =~"^[A-Za-z0-9_][A-Za-z0-9_.:/@-]{0,127}$"   @hint("use up to 128 letters, digits and - _ . : / @, with no spaces")
#Name:       =~"^[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,127}$"    @hint("use up to 128 letters, digits and - _ . @ +")
#ListName:   =~"^[A-Za-z][A-Za-z0-9_-]{0,127}$"           @hint("use a letter, then letters, digits, - and _: a word with a dot or a colon would be a host")
#ServerName: =~"^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$"         @hint("use letters, digits, - and single _ between them: a dot or __ stands between a server's name and a tool's")
#KeyHash:    =~"^[0-9A-Fa-f]{64}$"                        @hint("write the 64 hex digits that `mcpfw key new` prints, never the key itself")
