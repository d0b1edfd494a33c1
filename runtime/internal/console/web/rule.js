// A rule's conditions, close to how they were written.

/** @import {Clause, Requirement, Rule} from "./types.js" */
import { Digits } from "./api.js";
import { h } from "./dom.js";
import { count } from "./parts.js";

/** @param {unknown} value @returns {string} */
export function flow(value) {
  if (Array.isArray(value)) return value.length === 1 ? flow(value[0]) : `[${value.map(flow).join(", ")}]`;
  if (value === null || typeof value !== "object" || value instanceof Digits) return String(value);
  if ("op" in value && "values" in value) return clause(/** @type {Clause} */ (value));
  return `{${Object.entries(value).map(([key, child]) => `${key}: ${flow(child)}`).join(", ")}}`;
}

/** @param {Clause} clause @returns {string} */
function clause({ arg, kind, op, values, sql, not, expands: _, ...options }) {
  const rest = Object.entries(options).map(([name, value]) => (value === true ? name : `${name}: ${flow(value)}`));
  return [arg ? flow(arg) : `kind ${kind}`, not && "not", op, flow(sql ?? values), rest.length && `(${rest.join(", ")})`].filter(Boolean).join(" ");
}

const notConditions = ["id", "verdict", "reason", "shadow", "from", "firm", "nolint"];

const ofHolds = ["approvers", "quorum", "confirm"];

/** What it takes to release a call, or "" if any one approval does. @param {Omit<Requirement, "rule">} hold @returns {string} */
export function needs({ approvers, quorum = 1, confirm }) {
  if (confirm) return "the user's confirmation, or an approval";
  if (!approvers && quorum === 1) return "";
  return [count(quorum, "approval"), approvers?.join(" or ")].filter(Boolean).join(" from ");
}

/** @param {Rule} rule @returns {HTMLElement} */
export function conditions(rule) {
  const lines = Object.entries(rule).filter(([name]) => !notConditions.includes(name) && !ofHolds.includes(name))
    .flatMap(([name, value]) => (name === "args" && Array.isArray(value) ? value : [value]).map((part) => h("code", {}, h("b", {}, `${name} `), flow(part))));
  return h("div.conditions", {}, lines.length ? lines : h("span.quiet", {}, "every call"));
}
