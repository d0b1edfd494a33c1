openapi: 3.1.0
info:
  title: mcpfw
  version: "1"
  description: >-
    The gateway's own routes. /mcp speaks MCP and /llm a provider's API, so they are not described here.
    x-roles names who may use a route; a developer may do all that a member may.
    A request with an unknown field or parameter is refused. An answer may gain fields in a later release.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers: [{url: "http://127.0.0.1:8787"}]
security: [{bearer: []}, {operator: []}]

paths:
  /health:
    get:
      operationId: health
      summary: Whether the gateway can serve
      security: []
      responses:
        "200": {description: It can., content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        "503": {description: The store is out of reach., content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
  /v1/evaluate:
    post:
      operationId: evaluate
      summary: Judge, count and record a call, and dispatch nothing
      x-roles: [agent]
      security: [{bearer: []}]
      parameters:
        - {name: Mcp-Firewall-Run, in: header, schema: {type: string}, description: Wins over `run`.}
        - {name: Mcp-Firewall-Conversation, in: header, schema: {type: string}}
        - {name: Mcp-Firewall-Approval, in: header, schema: {type: string}, description: A receipt.}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Call"}}}}
      responses:
        "200": {description: "The decision, whatever its verdict.", content: {application/json: {schema: {$ref: "#/components/schemas/Evaluation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/evaluate_plan:
    post:
      operationId: evaluatePlan
      summary: Judge steps in order, after the caller's history, and change nothing
      x-roles: [agent]
      security: [{bearer: []}]
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [steps], properties: {steps: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Call"}}}}}}}
      responses:
        "200": {description: "The strictest verdict, and each step's decision.", content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/hooks/{agent}:
    post:
      operationId: hook
      summary: Judge one event of a coding agent's hook, and answer in that agent's form
      x-roles: [agent]
      security: [{bearer: []}]
      parameters:
        - {name: agent, in: path, required: true, schema: {enum: [claude-code, codex, copilot, cursor, gemini]}}
        - {name: Mcp-Firewall-Home, in: header, schema: {$ref: "#/components/schemas/Folder"}}
        - {name: Mcp-Firewall-Project, in: header, schema: {$ref: "#/components/schemas/Folder"}, description: "By default, the session's first folder."}
        - {name: Mcp-Firewall-Wait, in: header, schema: {$ref: "#/components/schemas/Duration"}, description: "How long a held call waits for approval: by default not at all, and an hour at most."}
        - {name: Mcp-Firewall-Hook, in: header, schema: {type: string, maxLength: 64}, description: Tells apart the hooks of an agent whose calls have no ids.}
        - {name: Mcp-Firewall-Unattended, in: header, schema: {type: boolean}, description: Nobody is there to answer the agent's prompts.}
      requestBody: {required: true, content: {application/json: {schema: {type: object, description: The agent's own payload.}}}}
      responses:
        "200":
          description: The agent's answer. An event that cannot be judged is refused here too, since an agent goes on after any other status.
          headers: {Mcp-Firewall-Answer: {schema: {enum: [none, json, refusal]}, description: "What a hook's process does: print nothing, print the body, or also exit with status 2."}}
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals:
    get:
      operationId: listApprovals
      summary: The queue
      x-roles: [developer]
      parameters: [{name: state, in: query, schema: {enum: [pending, approved, rejected, expired, used, all], default: pending}}, {name: args, in: query, schema: {type: boolean, default: true}}]
      responses:
        "200": {description: Approvals., content: {application/json: {schema: {type: object, required: [approvals], properties: {approvals: {type: array, items: {$ref: "#/components/schemas/Approval"}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}:
    get:
      operationId: getApproval
      summary: One approval; its own caller sees only id, state and rule_changed
      x-roles: [agent, developer]
      parameters: [{$ref: "#/components/parameters/id"}]
      responses: {"200": {$ref: "#/components/responses/Approval"}, default: {$ref: "#/components/responses/Error"}}
  /v1/approvals/{id}/approve:
    post:
      operationId: approve
      summary: Let the same call from the same caller pass once
      x-roles: [developer]
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody: {$ref: "#/components/requestBodies/Note"}
      responses: {"200": {$ref: "#/components/responses/Approval"}, default: {$ref: "#/components/responses/Error"}}
  /v1/approvals/{id}/reject:
    post:
      operationId: reject
      summary: Refuse a held call
      x-roles: [developer]
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody: {$ref: "#/components/requestBodies/Note"}
      responses: {"200": {$ref: "#/components/responses/Approval"}, default: {$ref: "#/components/responses/Error"}}
  /v1/approvals/issue:
    post:
      operationId: issueReceipt
      summary: A receipt in advance, for the call of `caller` (anonymous by default)
      x-roles: [developer]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Call", properties: {ttl: {$ref: "#/components/schemas/Duration"}}}}}}
      responses: {"200": {$ref: "#/components/responses/Approval"}, default: {$ref: "#/components/responses/Error"}}
  /v1/approvals/{id}/callback:
    post:
      operationId: callback
      summary: A decision from your own approval system, signed as Standard Webhooks says
      security: [{signature: []}]
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: Webhook-Id, in: header, required: true, schema: {type: string}}
        - {name: Webhook-Timestamp, in: header, required: true, schema: {type: integer}}
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [id, decision], properties: {id: {type: string}, decision: {enum: [approve, reject]}, by: {type: string}, subject: {type: string}, note: {type: string}}}}}}
      responses: {"200": {$ref: "#/components/responses/Approval"}, default: {$ref: "#/components/responses/Error"}}
  /v1/slack/interactions:
    post:
      operationId: slackClick
      summary: A click on a button in Slack, signed by Slack; it is decided after the response
      security: [{slack: []}]
      parameters:
        - {name: X-Slack-Request-Timestamp, in: header, required: true, schema: {type: integer}}
      requestBody: {required: true, content: {application/x-www-form-urlencoded: {schema: {type: object, required: [payload], properties: {payload: {type: string}}}}}}
      responses: {"200": {description: The click is received.}, default: {$ref: "#/components/responses/Error"}}
  /v1/audit:
    get:
      operationId: listEvents
      summary: The record; calls and loads unless `kind` is given
      x-roles: [developer]
      parameters: [{$ref: "#/components/parameters/filter"}]
      responses: {"200": {$ref: "#/components/responses/Events"}, default: {$ref: "#/components/responses/Error"}}
  /v1/audit/output:
    get:
      operationId: listOutputs
      summary: The record of inspected output
      x-roles: [developer]
      parameters: [{$ref: "#/components/parameters/filter"}]
      responses: {"200": {$ref: "#/components/responses/Events"}, default: {$ref: "#/components/responses/Error"}}
  /v1/runs:
    get:
      operationId: listRuns
      summary: Events rolled up by run or conversation
      x-roles: [developer]
      parameters: [{name: by, in: query, schema: {enum: [run, conversation], default: run}}, {$ref: "#/components/parameters/filter"}]
      responses:
        "200": {description: A page., content: {application/json: {schema: {type: object, required: [runs], properties: {runs: {$ref: "#/components/schemas/Runs"}, next: {type: string}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}:
    get:
      operationId: getRun
      summary: One run's events of every kind, oldest first
      x-roles: [developer]
      parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/filter"}]
      responses:
        "200": {description: A page., content: {application/json: {schema: {type: object, required: [runs, events], properties: {runs: {$ref: "#/components/schemas/Runs"}, events: {$ref: "#/components/schemas/Events"}, next: {type: string}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/policies:
    get:
      operationId: getPolicies
      summary: What is loaded, without key hashes or how servers are reached
      x-roles: [member, developer]
      responses:
        "200": {description: The bundle., content: {application/json: {schema: {$ref: "#/components/schemas/Loaded"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/presets:
    get:
      operationId: listPresets
      summary: The built-in guards
      x-roles: [member, developer]
      responses:
        "200": {description: Presets., content: {application/json: {schema: {type: object, required: [presets], properties: {presets: {type: array, items: {$ref: "#/components/schemas/Preset"}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/servers:
    get:
      operationId: listServers
      summary: Each server's health and drift, as this replica sees them
      x-roles: [member, developer]
      responses:
        "200": {description: Servers., content: {application/json: {schema: {type: object, required: [servers], properties: {servers: {type: array, items: {$ref: "#/components/schemas/Server"}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sign-ins:
    get:
      operationId: listSignIns
      summary: Subjects' sign-ins to servers, by subject. A developer sees everyone's, and any other caller their own.
      x-roles: [agent, member, developer]
      parameters:
        - {name: subject, in: query, schema: {type: string}}
        - {name: server, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, schema: {type: string}, description: The next of the page before.}
      responses:
        "200": {description: A page., content: {application/json: {schema: {type: object, required: [sign_ins], properties: {sign_ins: {$ref: "#/components/schemas/SignIns"}, next: {type: string}}}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: signOut
      summary: End a subject's sign-ins, and have their tokens revoked. Only a developer may name another subject.
      x-roles: [agent, member, developer]
      parameters:
        - {name: subject, in: query, required: true, schema: {type: string}}
        - {name: server, in: query, schema: {type: string}, description: "Without it, all of the subject's sign-ins end."}
      responses:
        "200": {description: Those that were removed., content: {application/json: {schema: {type: object, required: [sign_ins], properties: {sign_ins: {$ref: "#/components/schemas/SignIns"}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/skills:
    get:
      operationId: listSkills
      summary: Declared skills, with their scans
      x-roles: [member, developer]
      responses:
        "200": {description: Skills., content: {application/json: {schema: {type: object, required: [skills], properties: {skills: {type: array, items: {$ref: "#/components/schemas/Skill"}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tools:
    get:
      operationId: listTools
      summary: Tools that were called, covered by a rule or not
      x-roles: [member, developer]
      parameters: [{name: caller, in: query, schema: {type: string}}, {$ref: "#/components/parameters/since"}, {$ref: "#/components/parameters/until"}]
      responses:
        "200": {description: Tools., content: {application/json: {schema: {type: object, required: [tools], properties: {tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/verdicts:
    get:
      operationId: countVerdicts
      summary: Verdicts over time; the last day by default
      x-roles: [member, developer]
      parameters: [{$ref: "#/components/parameters/since"}, {$ref: "#/components/parameters/until"}, {name: step, in: query, schema: {type: string, default: 1h}, description: Whole minutes; at most 1500 buckets.}]
      responses:
        "200": {description: Buckets., content: {application/json: {schema: {type: object, required: [buckets], properties: {buckets: {type: array, items: {type: object, required: [time, verdicts], properties: {time: {$ref: "#/components/schemas/Time"}, verdicts: {$ref: "#/components/schemas/Counts"}}}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/shadow:
    get:
      operationId: listShadowed
      summary: What shadow mode would have done, by rule; the last day by default
      x-roles: [member, developer]
      parameters: [{$ref: "#/components/parameters/since"}, {$ref: "#/components/parameters/until"}]
      responses:
        "200": {description: Rules., content: {application/json: {schema: {type: object, required: [rules], properties: {rules: {type: array, items: {$ref: "#/components/schemas/Shadowed"}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/anomalies:
    get:
      operationId: listAnomalies
      summary: What is unusual
      x-roles: [member, developer]
      parameters: [{name: window, in: query, schema: {type: string, default: 1h}}]
      responses:
        "200": {description: A report., content: {application/json: {schema: {$ref: "#/components/schemas/Anomalies"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/anomalies/snooze:
    post:
      operationId: snooze
      summary: Leave out the anomalies that fit, for a while
      x-roles: [developer]
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [for], properties: {kind: {type: string}, caller: {type: string}, subject: {type: string}, tool: {type: string}, for: {$ref: "#/components/schemas/Duration"}}}}}}
      responses:
        "200": {description: Snoozed., content: {application/json: {schema: {type: object, required: [until], properties: {until: {$ref: "#/components/schemas/Time"}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/simulate:
    get:
      operationId: simulate
      summary: What the last day's calls would have met at another level
      x-roles: [member, developer]
      parameters: [{name: level, in: query, required: true, schema: {enum: [tight, balanced, permissive]}}]
      responses:
        "200": {description: "The report of `mcpfw simulate --format json` without examples, with `level`, and that of the corpus as `corpus`. `ok` is false if there was no call, if a call could not be judged, or if the replay ended early, at `stopped_at`. The status is 429 while another simulation runs, and 422 for a bundle with too many rules.", content: {application/json: {schema: {type: object, required: [ok, level, calls, corpus]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/test:
    post:
      operationId: test
      summary: Judge a call of any caller or policy, with no history and no record, and explain
      x-roles: [member, developer]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Call", properties: {policy: {type: string}}}}}}
      responses:
        "200": {description: The decision and the rules tried., content: {application/json: {schema: {$ref: "#/components/schemas/DryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/whoami:
    get:
      operationId: whoami
      summary: Whose key or token this is; a token that fits a person and an agent is the person's
      x-roles: [agent, member, developer]
      responses:
        "200": {description: The caller., content: {application/json: {schema: {type: object, required: [caller, role], properties: {caller: {type: string}, subject: {type: string}, role: {enum: [agent, member, developer]}, claims: {type: object, description: Those of a token that the policy reads.}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/openapi.yaml:
    get:
      operationId: describe
      summary: This description
      security: []
      responses: {"200": {description: OpenAPI 3.1., content: {application/yaml: {}}}}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "A caller's key, the operator token, or a token of the OIDC issuer."}
    operator: {type: apiKey, in: header, name: X-Operator-Token, description: "The operator token, or a person's key."}
    signature: {type: apiKey, in: header, name: Webhook-Signature}
    slack: {type: apiKey, in: header, name: X-Slack-Signature}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    since: {name: since, in: query, schema: {type: string}, description: "RFC 3339, a date, or a duration such as 2h for so long ago."}
    until: {name: until, in: query, schema: {type: string}, description: As since.}
    filter:
      name: filter
      in: query
      description: Each property is a query parameter, and must match exactly.
      schema:
        type: object
        properties: {
          kind: {enum: [call, output, spend, approval, load, reset, retention, sign_in, all]}, verdict: {$ref: "#/components/schemas/Verdict"}, would: {$ref: "#/components/schemas/Verdict"},
          outcome: {$ref: "#/components/schemas/Outcome"}, surface: {$ref: "#/components/schemas/Surface"}, tool: {type: string}, rule: {type: string},
          run: {type: string}, conversation: {type: string}, request: {type: string}, caller: {type: string}, subject: {type: string}, approval: {type: string},
          since: {type: string}, until: {type: string}, order: {enum: [newest, oldest]},
          limit: {type: integer, minimum: 1, maximum: 1000, default: 100}, cursor: {type: string, description: The `next` of the page before.}}
  requestBodies:
    Note: {content: {application/json: {schema: {type: object, properties: {note: {type: string}}}}}}
  responses:
    Approval: {description: The approval., content: {application/json: {schema: {$ref: "#/components/schemas/Approval"}}}}
    Events: {description: A page., content: {application/json: {schema: {type: object, required: [events], properties: {events: {$ref: "#/components/schemas/Events"}, next: {type: string}}}}}}
    Error: {description: A refusal., content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: object, required: [code, message], properties: {code: {type: string}, message: {type: string}}}}}}}}
  schemas:
    Time: {type: string, format: date-time}
    Duration: {type: string, examples: [30s, 10m, 2h, 7d]}
    Names: {type: array, items: {type: string}}
    Verdict: {enum: [allow, audit, sanitize, pending_approval, deny]}
    Surface: {enum: [mcp, inbound, response, egress]}
    Outcome: {enum: [clean, flagged, redacted, blocked, not_sent], description: "Only `not_sent` stands on a call too: its server could not take it."}
    State: {enum: [pending, approved, rejected, expired, used]}
    Counts: {type: object, propertyNames: {$ref: "#/components/schemas/Verdict"}, additionalProperties: {type: integer}}
    Health: {type: object, required: [status, bundle], properties: {status: {enum: [ok, unavailable]}, bundle: {type: string}, reason: {type: string}}}
    Folder: {type: string, description: "An absolute path. Ignored from an agent, unless its caller has trusted_client or the policy declares no callers."}
    Call:
      type: object
      required: [tool]
      properties: {
        tool: {type: string}, args: {type: object}, surface: {$ref: "#/components/schemas/Surface"}, skill: {type: string}, destination: {type: string},
        cwd: {$ref: "#/components/schemas/Folder"}, home: {$ref: "#/components/schemas/Folder"}, project: {$ref: "#/components/schemas/Folder"},
        prompt: {type: string, description: "The user's own words. A policy may trust them in the call's run or, with no run, for this call alone. Ignored like a folder."},
        run: {type: string}, cost_cents: {type: number, minimum: 0}, caller: {type: string, description: Ignored from an agent.}, at: {description: Ignored.}}
    Untrusted:
      type: array
      description: Up to 16 values whose lack of trust counted against the call. An event has `value` only with --record-args.
      items: {type: object, required: [arg], properties: {arg: {type: string}, value: {type: string}}}
    Decision:
      type: object
      required: [verdict, rule, reason, policy, bundle]
      properties: {
        verdict: {$ref: "#/components/schemas/Verdict"}, rule: {type: string}, reason: {type: string}, policy: {type: string}, bundle: {type: string},
        would: {$ref: "#/components/schemas/Verdict"}, would_rule: {type: string}, signals: {$ref: "#/components/schemas/Names"}, approval_id: {type: string},
        coerced: {type: array, items: {type: string}, description: What the server's coerce setting converted before the call was judged.},
        args: {type: object, description: Set if coercion or redaction changed them. Run the tool with these.}}
    Evaluation: {$ref: "#/components/schemas/Decision", required: [request_id], properties: {request_id: {type: string}}}
    Plan: {type: object, required: [verdict, steps], properties: {verdict: {$ref: "#/components/schemas/Verdict"}, steps: {type: array, items: {$ref: "#/components/schemas/Decision"}}}}
    DryRun: {$ref: "#/components/schemas/Decision", required: [trials], properties: {trials: {type: array, items: {$ref: "#/components/schemas/Trial"}}, untrusted: {$ref: "#/components/schemas/Untrusted"}}}
    Trial:
      type: object
      required: [rule, verdict, matched]
      properties: {rule: {type: string}, guard: {type: boolean}, shadow: {type: boolean}, verdict: {type: string}, matched: {type: boolean}, field: {$ref: "#/components/schemas/Names"}, why: {type: string}}
    Approval:
      type: object
      required: [id, state, rule_changed]
      properties: {
        id: {type: string}, state: {$ref: "#/components/schemas/State"}, rule_changed: {type: boolean},
        created: {$ref: "#/components/schemas/Time"}, expires: {$ref: "#/components/schemas/Time"}, lasts: {$ref: "#/components/schemas/Duration"},
        caller: {type: string}, run: {type: string}, conversation: {type: string}, request_id: {type: string}, surface: {$ref: "#/components/schemas/Surface"},
        tool: {type: string}, skill: {type: string}, args: {description: Secrets masked; erased when the approval ends.}, inputs: {type: object}, destination: {type: string},
        cwd: {type: string}, home: {type: string}, project: {type: string}, untrusted: {$ref: "#/components/schemas/Untrusted"},
        size: {type: integer, description: "The bytes of args, inputs, destination, untrusted and the folders, also where they are left out."},
        server: {type: object, required: [address, fingerprint], properties: {address: {type: string}, fingerprint: {type: string}}},
        policy: {type: string}, rule: {type: string}, reason: {type: string}, rule_digest: {type: string}, approvers: {type: array, items: {$ref: "#/components/schemas/Names"}},
        subject: {type: string}, missing: {type: integer, description: "The approvals that a pending one still needs, added up over its rules."},
        awaited: {type: string, description: "Whose they must be, in words."},
        requirements: {type: array, description: One for each rule that holds the call., items: {type: object, required: [rule], properties: {
          rule: {type: string}, approvers: {$ref: "#/components/schemas/Names"}, quorum: {type: integer}, confirm: {enum: [user]}}}},
        approved_by: {type: array, items: {type: object, required: [caller], properties: {caller: {type: string}, subject: {type: string}, confirmed: {type: boolean}}}},
        in_advance: {type: boolean}, decided_by: {type: string}, decided_by_subject: {type: string}, decided: {$ref: "#/components/schemas/Time"}, note: {type: string},
        receipt: {type: string, description: "Given once, to whoever approves."}}
    Events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Event:
      type: object
      required: [id, kind, time]
      properties: {
        id: {type: string}, kind: {enum: [call, output, spend, approval, load, reset, retention, sign_in]}, time: {$ref: "#/components/schemas/Time"}, request_id: {type: string},
        caller: {type: string}, run: {type: string}, conversation: {type: string}, surface: {$ref: "#/components/schemas/Surface"},
        tool: {type: string}, skill: {type: string}, model: {type: string},
        verdict: {$ref: "#/components/schemas/Verdict"}, rule: {type: string}, reason: {type: string}, policy: {type: string}, bundle: {type: string},
        would: {$ref: "#/components/schemas/Verdict"}, would_rule: {type: string}, cost_cents: {type: number}, args_hash: {type: string},
        signals: {$ref: "#/components/schemas/Names"}, approval_id: {type: string}, gap: {type: boolean}, repeat: {type: boolean},
        args: {description: Only with --record-args.}, destination: {type: string},
        cwd: {type: string}, home: {type: string}, project: {type: string}, folders_reported: {type: boolean, description: The client sent them.},
        may_run_elsewhere: {type: boolean, description: The tool was not known to run in the cwd.},
        untrusted: {$ref: "#/components/schemas/Untrusted"},
        trust: {type: object, required: [sources, asked], description: "Only with --record-args: digests of the policy's trust, of the values that were looked up, and of those that were trusted.", properties: {
          sources: {type: string}, asked: {$ref: "#/components/schemas/Names"}, trusted: {type: object, additionalProperties: {$ref: "#/components/schemas/Names"}}}},
        outcome: {$ref: "#/components/schemas/Outcome"}, would_outcome: {$ref: "#/components/schemas/Outcome"}, sha256: {type: string}, length: {type: integer},
        changed: {$ref: "#/components/schemas/Names"}, state: {anyOf: [{$ref: "#/components/schemas/State"}, {enum: [signed_in, signed_out]}]}, server: {type: string}, by: {type: string}, by_subject: {type: string},
        subject: {type: string}, claims: {type: object, description: "Those of a call's token that the policy reads; null if the token lacks one."},
        approvers: {type: array, items: {type: object, required: [caller], properties: {caller: {type: string}, subject: {type: string}, confirmed: {type: boolean}}}}}
    Runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
    Run:
      type: object
      required: [caller, first_seen, last_seen, calls, verdicts, would_stop, outputs, cost_cents, tools]
      properties: {
        run: {type: string}, conversation: {type: string}, caller: {type: string}, subject: {type: string}, first_seen: {$ref: "#/components/schemas/Time"}, last_seen: {$ref: "#/components/schemas/Time"},
        calls: {type: integer}, verdicts: {$ref: "#/components/schemas/Counts"}, would_stop: {type: integer}, cost_cents: {type: number},
        outputs: {type: object, properties: {flagged: {type: integer}, redacted: {type: integer}, blocked: {type: integer}}},
        tools: {$ref: "#/components/schemas/Names"}, models: {$ref: "#/components/schemas/Names"}}
    Tool:
      type: object
      required: [tool, status, calls, verdicts, callers, policies, first_seen, last_seen]
      properties: {
        tool: {type: string}, status: {enum: [covered, gap]}, calls: {type: integer}, verdicts: {$ref: "#/components/schemas/Counts"},
        callers: {$ref: "#/components/schemas/Names"}, policies: {$ref: "#/components/schemas/Names"},
        first_seen: {$ref: "#/components/schemas/Time"}, last_seen: {$ref: "#/components/schemas/Time"}}
    Shadowed:
      type: object
      required: [policy, rule, would, calls, tools, last_seen]
      properties: {
        policy: {type: string}, rule: {type: string}, would: {$ref: "#/components/schemas/Verdict"}, calls: {type: integer},
        tools: {$ref: "#/components/schemas/Names"}, last_seen: {$ref: "#/components/schemas/Time"}}
    Anomalies:
      type: object
      required: [anomalies, learning, snoozed]
      properties: {window: {$ref: "#/components/schemas/Duration"}, anomalies: {type: array, items: {$ref: "#/components/schemas/Anomaly"}}, learning: {$ref: "#/components/schemas/Names"}, snoozed: {type: integer}}
    Anomaly:
      type: object
      required: [kind, caller, message, time]
      properties: {
        id: {type: string}, kind: {enum: [rate_spike, burn_spike, retry_loop, novel_path]}, caller: {type: string}, subject: {type: string}, tool: {type: string},
        from: {type: string}, run: {type: string}, message: {type: string}, time: {$ref: "#/components/schemas/Time"}, observed: {type: number}, baseline: {type: number}}
    Server:
      type: object
      required: [name, transport, state, pinned, tools]
      properties: {
        name: {type: string}, transport: {enum: [http, stdio]}, state: {enum: [unknown, up, down, disabled]}, revision: {type: string},
        pinned: {type: boolean}, tools: {type: integer}, error: {type: string}, checked_at: {$ref: "#/components/schemas/Time"}, retry_at: {$ref: "#/components/schemas/Time"},
        sse: {type: boolean, description: It was last seen to speak the old HTTP+SSE transport.}, private_ca: {type: boolean, description: It has a ca_file.},
        inherit_env: {$ref: "#/components/schemas/Names"}, keep_pinned_text: {$ref: "#/components/schemas/Names"}, coerce: {type: boolean},
        forms: {type: array, items: {enum: [apps, minimal, minimal-apps]}, description: The forms of its tools that are pinned beside the default.},
        flow: {enum: [client_credentials, user, exchange], description: Only for a server with oauth.},
        sign_ins: {type: integer, description: "For the flow user: how many /v1/sign-ins lists for it."},
        drift: {type: array, items: {type: object, required: [tool, change], properties: {tool: {type: string}, change: {enum: [changed, new, missing]}, text_only: {type: boolean}}}},
        kept_text: {type: array, items: {type: string}, description: "The tools that the server has reworded, whose pinned text clients get"}}
    SignIns:
      type: array
      items:
        type: object
        required: [subject, server, issuer, scopes, since]
        properties: {
          subject: {type: string}, server: {type: string}, issuer: {type: string}, scopes: {$ref: "#/components/schemas/Names"}, since: {$ref: "#/components/schemas/Time"},
          until: {$ref: "#/components/schemas/Time", description: Only if it cannot be refreshed.}, ended: {type: string, description: Why it is no longer used.},
          not_revoked: {type: string, description: "After a removal: why its tokens may still work at the provider."}}
    Loaded:
      type: object
      required: [bundle, shadow, policies, callers, egress, costs, tools, agents]
      properties:
        bundle: {type: string}
        shadow: {type: boolean, description: Whether the gateway runs with --shadow.}
        policies: {type: array, items: {type: object, required: [name, default_verdict], description: "A policy as the bundle holds it, with its name."}}
        callers: {type: array, items: {type: object, required: [name, role], properties: {name: {type: string}, role: {enum: [agent, member, developer]}, policy: {type: string}, trusted_client: {type: boolean},
          subject: {type: string, description: That of its keys.}, claims: {type: object}, priority: {type: integer}}}}
        egress: {type: object, additionalProperties: {$ref: "#/components/schemas/Names"}}
        costs: {type: array, items: {type: object, properties: {tool: {$ref: "#/components/schemas/Names"}, cents: {type: number}}}}
        tools: {$ref: "#/components/schemas/ListedTools"}
        agents: {type: array, description: The declared coding agents and their built-in tools., items: {type: object, required: [name, tools],
          properties: {name: {type: string}, tools: {$ref: "#/components/schemas/ListedTools"}}}}
    ListedTools: {type: array, items: {type: object, required: [name, read_only], properties: {name: {type: string}, read_only: {type: boolean}}}}
    Preset:
      type: object
      required: [name, summary, source]
      properties: {name: {type: string}, summary: {type: string}, source: {type: string}, verdict: {type: string}, levels: {type: object, additionalProperties: {$ref: "#/components/schemas/Verdict"}}}
    Skill:
      type: object
      required: [name, hash, score, band, mode]
      properties: {
        name: {type: string}, tools: {$ref: "#/components/schemas/Names"}, network: {$ref: "#/components/schemas/Names"}, reviewed: {type: string},
        hash: {type: string}, score: {type: integer}, band: {enum: [low, medium, high, critical]}, mode: {enum: [allow, quarantine, block]},
        findings: {type: array, items: {type: object, required: [id, severity, message], properties: {id: {type: string}, severity: {type: string}, message: {type: string}, file: {type: string}, line: {type: integer}}}}}
