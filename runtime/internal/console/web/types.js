// The shapes that the pages read. /v1/openapi.yaml describes the answers in full.

/** @import {Child} from "./dom.js" */

/** @typedef {{me: Identity, developer: boolean, query: Record<string, string>, signal: AbortSignal}} View */
/** @typedef {{title: string, icon: string, forDevelopers?: boolean, show: (view: View) => Child}} Page */

/** @typedef {{caller: string, subject?: string, role: "member" | "developer"}} Identity */
/** @typedef {{caller: string, subject?: string, confirmed?: boolean}} Approver */
/** @typedef {{rule: string, approvers?: string[], quorum?: number, confirm?: "user"}} Requirement */
/** @typedef {Record<string, number | undefined>} Counts by verdict */
/** @typedef {{cwd?: string, home?: string, project?: string}} Folders */
/** @typedef {{untrusted?: {arg: string, value?: string}[]}} Untrusted the values of a call that were not trusted */
/** @typedef {{time: string, verdicts: Counts}} Bucket */

/**
 * @typedef {{id: string, kind: string, time: string, caller?: string, run?: string, tool?: string, model?: string, verdict?: string, would?: string,
 *   would_rule?: string, rule?: string, reason?: string, bundle?: string, cost_cents?: number, signals?: string[], approval_id?: string, args?: unknown,
 *   outcome?: string, would_outcome?: string, changed?: string[], state?: string, by?: string, by_subject?: string, server?: string,
 *   subject?: string, claims?: Record<string, unknown>, approvers?: Approver[]} & Folders & Untrusted} Event
 */
/**
 * @typedef {{id: string, state: string, rule_changed: boolean, created: string, caller: string, run?: string, tool: string, skill?: string,
 *   args?: unknown, inputs?: unknown, destination?: string, policy?: string, rule?: string, reason?: string, subject?: string,
 *   requirements?: Requirement[], approved_by?: Approver[], missing?: number, awaited?: string, decided_by_subject?: string,
 *   decided_by?: string, note?: string, size?: number, server?: {address: string, fingerprint: string}} & Folders & Untrusted} Approval
 */
/**
 * @typedef {{run?: string, conversation?: string, caller: string, subject?: string, first_seen: string, last_seen: string, calls: number, verdicts: Counts,
 *   would_stop: number, outputs: Record<string, number>, cost_cents: number, tools: string[], models?: string[]}} Run
 */
/** @typedef {{tool: string, status: string, calls: number, verdicts: Counts, callers: string[], last_seen: string}} Tool */
/** @typedef {{policy: string, rule: string, would: string, calls: number, tools: string[], last_seen: string}} Shadowed */
/** @typedef {{kind: string, caller: string, subject?: string, tool?: string, run?: string, message: string, time: string}} Anomaly */
/**
 * @typedef {{name: string, transport: string, state: string, revision?: string, pinned: boolean, tools: number, error?: string,
 *   checked_at?: string, retry_at?: string, drift?: {tool: string, change: string, text_only?: boolean}[], kept_text?: string[],
 *   flow?: "client_credentials" | "user" | "exchange", sign_ins?: number, coerce?: boolean, sse?: boolean,
 *   private_ca?: boolean, inherit_env?: string[], keep_pinned_text?: string[], forms?: string[]}} Server
 * @typedef {{subject: string, server: string, scopes: string[], since: string, ended?: string, not_revoked?: string}} SignIn
 */

/**
 * @typedef {{name: string, role: string, policy?: string, trusted_client?: boolean, subject?: string, claims?: Record<string, unknown>,
 *   priority?: number}} Caller
 */
/** @typedef {{arg?: string[], kind?: string, op: string, values: unknown[], sql?: Record<string, unknown>, not?: boolean, expands?: boolean}} Clause */
/** @typedef {{id: string, verdict: string, reason?: string, shadow?: boolean, from?: string} & Omit<Requirement, "rule">} Rule with its conditions beside these */
/**
 * @typedef {{name: string, default?: boolean, disabled?: boolean, shadow?: boolean, level?: string, default_verdict: string,
 *   rules?: Rule[], guards?: Rule[], output?: ({hide?: Hide[]} & Record<string, unknown>)[], trust?: TrustSource[], methods?: string[]}} Policy
 * @typedef {{tool: string[], fields?: string[], detectors?: string[]}} Hide
 * @typedef {{prompt?: boolean, tool?: string[], except_tool?: string[], read_only?: boolean, fields?: string[], within: string, from?: string}} TrustSource
 */
/**
 * @typedef {{bundle: string, shadow: boolean, policies: Policy[], callers: Caller[],
 *   egress: Record<string, string[]>, tools: ListedTool[], agents: {name: string, tools: ListedTool[]}[]}} Loaded
 * @typedef {{name: string, read_only: boolean}} ListedTool
 */
/** @typedef {{name: string, mode: string, band: string, score: number, findings?: {id: string, message: string}[]}} Skill */
/**
 * @typedef {{verdict: string, would?: string, rule: string, reason: string, policy: string, signals?: string[], args?: unknown,
 *   trials: {rule: string, verdict: string, matched: boolean, guard?: boolean, shadow?: boolean, why?: string}[],
 *   coerced?: string[]} & Untrusted} DryRun
 */

/**
 * What GET answers on each route under /v1.
 * @typedef {NamedRoutes & {"sign-ins": {sign_ins: SignIn[], next?: string}}} Routes
 * @typedef {object} NamedRoutes
 * @property {Identity} whoami
 * @property {{approvals: Approval[]}} approvals
 * @property {{events: Event[], next?: string}} audit
 * @property {{runs: Run[], next?: string}} runs
 * @property {{tools: Tool[]}} tools
 * @property {{buckets: Bucket[]}} verdicts
 * @property {{rules: Shadowed[]}} shadow
 * @property {{anomalies: Anomaly[], learning: string[], snoozed: number}} anomalies
 * @property {{servers: Server[]}} servers
 * @property {Loaded} policies
 * @property {{skills: Skill[]}} skills
 */

export {};
