/** @import {Child} from "../dom.js" */
/** @import {DryRun, Loaded, Page} from "../types.js" */
import { get, request } from "../api.js";
import { fill, form, h } from "../dom.js";
import { badge, card, code, empty, facts, heading, problem, say, tone, tree, untrustedValues } from "../parts.js";

/** @param {string} what @param {string} text @returns {string} the text, if it is JSON */
function checked(what, text) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`the ${what} are not JSON: ${/** @type {Error} */ (error).message}`);
  }
  return text;
}

/** @param {Record<string, string>} fields @returns {Promise<DryRun>} */
async function judge({ args, claims, ...fields }) {
  // Both go as typed: parsing would round their numbers and drop a repeated key.
  const withClaims = claims.trim() && `,"claims":${checked("claims", claims)}`;
  const plain = JSON.stringify({ ...fields, subject: fields.subject.trim() || undefined }).slice(0, -1);
  return request("POST", "/v1/test", `${plain},"args":${checked("arguments", args.trim() || "{}")}${withClaims}}`);
}

/** @param {DryRun} run @returns {HTMLElement} */
const answer = (run) => card("Decision", h("div.row", {}, badge(run.verdict), run.would && badge(run.would, `would: ${say(run.would)}`)),
  facts({ Rule: run.rule && code(run.rule), Reason: run.reason, Policy: run.policy, Signals: run.signals?.join(", "),
    Converted: run.coerced?.join("; "), "Sent as": run.args !== undefined && tree(run.args) }),
  untrustedValues(run),
  run.trials.length > 0 && [h("h3", {}, "Rules tried"), trials(run.trials.filter((trial) => trial.matched || !trial.guard))],
  run.trials.some((trial) => trial.guard && !trial.matched) &&
    h("details", {}, h("summary", {}, "Guards that did not match"), trials(run.trials.filter((trial) => trial.guard && !trial.matched))));

/** @param {DryRun["trials"]} list @returns {HTMLElement} */
const trials = (list) => h("ol.steps", {}, list.map((trial) => h(`li.${trial.matched ? tone(trial.verdict) : "neutral"}`, {},
  h("div.row", {}, code(trial.rule), trial.matched && badge(trial.verdict), trial.shadow && badge("shadow")), trial.why && h("p.quiet", {}, trial.why))));

/** @param {string} name @param {string} label @param {string[]} values @param {string} [none] @returns {HTMLElement} */
const select = (name, label, values, none) =>
  h("label.field", {}, label, h("select", { name }, none && h("option", { value: "" }, none), values.map((value) => h("option", { value }, value))));

/** @param {Loaded} loaded @returns {Child} */
function bench(loaded) {
  const result = h("div.stack", { "aria-live": "polite" }, h("section.card", {}, empty("The decision, and each rule tried, will show here.")));
  const tools = [...new Set([...loaded.tools, ...loaded.agents.flatMap((agent) => agent.tools)].map(({ name }) => name))];
  const plain = { autocapitalize: "off", autocomplete: "off", spellcheck: "false" };
  return [
    form((fields) => judge(fields).then((run) => fill(result, answer(run)), (error) => fill(result, problem(error))), "form.card",
      h("label.field", {}, "Tool", h("input", { name: "tool", list: "pinned", required: true, placeholder: tools[0] ?? "server.tool", ...plain })),
      h("datalist", { id: "pinned" }, tools.map((name) => h("option", { value: name }))),
      h("label.field", {}, "Arguments, as JSON", h("textarea", { name: "args", rows: 7, placeholder: '{"path": "/workspace/notes.md"}', ...plain })),
      h("label.field", {}, "The user's prompt", h("textarea", { name: "prompt", rows: 2, placeholder: "optional: its words may be trusted", ...plain })),
      h("div.fields", {},
        select("caller", "Caller", loaded.callers.filter(({ role }) => role === "agent").map(({ name }) => name), "none"),
        select("policy", "Policy", loaded.policies.map(({ name }) => name), "the caller's"),
        select("surface", "Surface", ["mcp", "inbound", "response", "egress"])),
      h("label.field", {}, "Subject", h("input", { name: "subject", placeholder: "optional", ...plain })),
      h("label.field", {}, "Claims, as JSON", h("textarea", { name: "claims", rows: 2, placeholder: '{"groups": ["payments"]}', ...plain })),
      h("label.field", {}, "Destination", h("input", { name: "destination", placeholder: "optional", ...plain })),
      h("div.fields", {}, Object.entries({ cwd: "Working directory", project: "Project", home: "Home" }).map(([name, label]) =>
        h("label.field", {}, label, h("input", { name, placeholder: "optional", ...plain })))),
      h("button.primary", {}, "Judge it")),
    result,
  ];
}

/** @type {Page} */
export const tryCall = {
  title: "Try a call",
  icon: "M6 4v12l10-6z",
  show() {
    const place = h("div.pair");
    get("policies").then((loaded) => fill(place, bench(loaded)), (error) => fill(place, problem(error)));
    return [heading("Try a call", "Judged by the loaded policy, at this time and with no history. Nothing is sent, counted or recorded."), place];
  },
};
