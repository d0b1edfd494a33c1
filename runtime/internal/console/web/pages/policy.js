/** @import {Hide, Page, Policy, Rule, TrustSource} from "../types.js" */
import { get } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { badge, card, code, count, facts, heading, link, table } from "../parts.js";
import { conditions, flow, needs } from "../rule.js";

/** @param {Rule[]} rules @returns {HTMLElement} */
const ruleTable = (rules) => h("div.rules", {}, table(rules, {
  Id: (r) => [code(r.id), r.from && h("p.quiet", {}, `from ${r.from}`)],
  Verdict: (r) => [h("div.row", {}, badge(r.verdict), r.shadow && badge("shadow")), needs(r) && h("p.quiet", {}, `needs ${needs(r)}`)],
  When: (r) => [conditions(r), r.reason && h("p.quiet", {}, `“${r.reason}”`)],
}));

/** @param {TrustSource[]} sources @returns {HTMLElement} */
const trustTable = (sources) => h("div.rules", {}, table(sources, {
  Source: ({ prompt, from, tool, except_tool, read_only }) => [
    prompt ? "the user's prompt, in its run" : code([tool ? flow(tool) : "every tool", except_tool && `except ${flow(except_tool)}`,
      read_only !== undefined && `read_only: ${read_only}`].filter(Boolean).join(", ")),
    from && h("p.quiet", {}, `from ${from}`),
  ],
  For: (source) => source.within,
  Values: ({ fields }) => (fields ? code(fields.join(", ")) : "each word"),
}));

/** @param {Hide[]} entries @returns {HTMLElement} */
const hideTable = (entries) => h("div.rules", {}, table(entries, {
  Tool: ({ tool }) => code(flow(tool)),
  Detectors: ({ detectors }) => detectors?.join(", "),
  Fields: ({ fields }) => fields && code(fields.join(", ")),
}));

/** @param {Policy} policy @returns {HTMLElement} */
function policyCard({ rules = [], guards = [], trust = [], ...policy }) {
  const presets = guards.filter((guard) => guard.id.startsWith("preset:"));
  const own = guards.filter((guard) => !presets.includes(guard));
  const output = (policy.output ?? []).map((o) => ["secrets", "pii", "injection"].filter((key) => o[key]).map((key) => `${key}: ${o[key]}`).join(", "));
  const hidden = (policy.output ?? []).flatMap((o) => o.hide ?? []);
  return card(code(policy.name),
    h("div.row", {}, policy.default && badge("default"), policy.level && badge(`level ${policy.level}`), policy.shadow && badge("audit", "shadow"), policy.disabled && badge("disabled")),
    facts({ "With no match": badge(policy.default_verdict), Output: output.filter(Boolean).join("; "), Methods: policy.methods?.join(", ") }),
    rules.length > 0 && [h("h3", {}, "Rules: the first match decides"), ruleTable(rules)],
    own.length > 0 && [h("h3", {}, "Guards: all that match apply"), ruleTable(own)],
    trust.length > 0 && [h("h3", {}, "Trusted values come from"), trustTable(trust)],
    hidden.length > 0 && [h("h3", {}, "Hidden in results"), hideTable(hidden)],
    presets.length > 0 && h("details", {},
      h("summary", {}, `Presets: ${[...new Set(presets.map(({ id }) => id.slice("preset:".length)))].join(", ")}`), ruleTable(presets)));
}

/** @type {Page} */
export const policy = {
  title: "Policy",
  icon: "M10 2.5 4 5v4.5c0 3.8 2.5 6.5 6 8 3.5-1.5 6-4.2 6-8V5z",
  show: ({ developer, signal }) => live(signal, () => Promise.all([get("policies"), get("skills")]), ([loaded, { skills }]) => [
    heading("Policy", ["Bundle ", code(loaded.bundle.slice(7, 19)), `, with ${count(loaded.tools.length, "pinned tool")}. It is changed in git, not here.`],
      developer && link("events", { kind: "load" }, "Earlier loads")),
    loaded.policies.map(policyCard),
    loaded.callers.length > 0 && card("Callers", null, table(loaded.callers, {
      Name: (c) => c.name, Role: (c) => (c.trusted_client ? `${c.role}, trusted client` : c.role), Policy: (c) => c.policy && code(c.policy),
      "Key's subject": (c) => c.subject, Claims: (c) => c.claims && h("p", {}, code(flow(c.claims))), "#Priority": (c) => c.claims && (c.priority ?? 100),
    })),
    loaded.agents.length > 0 && card("Coding agents", null, loaded.agents.map(({ name, tools }) =>
      h("details", {}, h("summary", {}, code(name), `: ${count(tools.length, "built-in tool")}`),
        h("ul.list", {}, tools.map((tool) => h("li", {}, code(tool.name), tool.read_only && badge("read only"))))))),
    Object.keys(loaded.egress).length > 0 && card("Egress lists", null, table(Object.entries(loaded.egress), { Name: ([name]) => name, Hosts: ([, hosts]) => h("p", {}, code(hosts.join(", "))) })),
    skills.length > 0 && card("Skills", null, table(skills, {
      Name: (s) => s.name, Mode: (s) => badge(s.mode), Risk: (s) => `${s.band} (${s.score})`, Findings: (s) => (s.findings ?? []).map((f) => h("p", {}, code(f.id), ` ${f.message}`)),
    })),
  ], 15000),
};
