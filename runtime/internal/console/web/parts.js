// The parts that pages share.

/** @import {Child} from "./dom.js" */
/** @import {Query} from "./api.js" */
/** @import {Counts, Folders, Untrusted} from "./types.js" */
import { Digits, search } from "./api.js";
import { h } from "./dom.js";

export const verdicts = /** @type {const} */ (["allow", "audit", "sanitize", "pending_approval", "deny"]);

export const shadowStillStops = "Shadow mode still stops requests that lack a valid key, are malformed, or are over a limit of size, rate or memory; output that is too large or does not parse; and calls that the state cannot record.";

/** @type {Record<string, string>} */
const tones = {
  allow: "good", approved: "good", used: "good", up: "good", covered: "good", signed_in: "good",
  audit: "note", sanitize: "edit", redacted: "edit",
  pending_approval: "wait", pending: "wait", flagged: "wait", gap: "wait", quarantine: "wait", new: "wait", changed: "wait",
  deny: "bad", cap_cost: "bad", blocked: "bad", block: "bad", rejected: "bad", down: "bad",
};

/** @param {string} word a verdict, an outcome or a state @returns {string} its colour's class */
export const tone = (word) => (Object.hasOwn(tones, word) ? tones[word] : "neutral");

/** @param {string} word @returns {string} */
export const say = (word) => (word === "pending_approval" ? "hold" : word.replaceAll("_", " "));

/** @param {string} word @param {string} text @returns {HTMLElement} */
export const badge = (word, text = say(word)) => h(`span.badge.${tone(word)}`, {}, text);

/** @param {Child} text @returns {HTMLElement} */
export const code = (text) => h("code", {}, text);

/** @param {number} n @returns {string} */
export const number = (n) => n.toLocaleString();

/** @param {number} n @param {string} noun @returns {string} */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} page @param {Query} query @returns {string} */
export const href = (page, query = {}) => `#/${page}${search(query)}`;

/** @param {string} page @param {Query} query @param {Child} text @returns {HTMLElement} */
export const link = (page, query, text) => h("a", { href: href(page, query) }, text);

/** @param {unknown} error @returns {HTMLElement} */
export function problem(error) {
  const text = error instanceof Error ? error.message : String(error);
  return h("p.notice.bad", { role: "alert" }, text[0].toUpperCase() + text.slice(1));
}

/** @param {Child} title @param {Child} lead @param {Child[]} controls @returns {HTMLElement} */
export const heading = (title, lead, ...controls) => h("header", {}, h("div", {}, h("h1", {}, title), h("p.quiet", {}, lead)), ...controls);

/** @param {Child} title @param {Child} aside @param {Child[]} body @returns {HTMLElement} */
export const card = (title, aside, ...body) => h("section.card", {}, h("div.top", {}, h("h2", {}, title), aside), ...body);

/** @param {Child[]} text @returns {HTMLElement} */
export const empty = (...text) => h("p.empty", {}, ...text);

/** @param {string} at @returns {HTMLElement} */
export function time(at) {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], { hourCycle: "h23", hour: "2-digit", minute: "2-digit", ...(today ? { second: "2-digit" } : { month: "short", day: "numeric" }) });
  return h("time", { datetime: at, title: date.toString() }, text);
}

/** Links that set one parameter. @param {string} page @param {Query} query @param {string} name @param {string[]} values @param {string} chosen @returns {HTMLElement} */
export const choice = (page, query, name, values, chosen) =>
  h("div.choice", { role: "group", "aria-label": name }, values.map((value) =>
    h("a", { href: href(page, { ...query, [name]: value }), "aria-current": value === chosen && "true" }, value)));

/**
 * On a phone each row becomes a list, labelled by these names. A name that starts with # is for numbers.
 * @template T @param {T[]} rows @param {Record<string, (row: T) => Child>} columns @returns {HTMLElement}
 */
export function table(rows, columns) {
  const parts = Object.entries(columns).map(([name, cell]) => ({ name: name.replace("#", ""), kind: name[0] === "#" ? ".number" : "", cell }));
  return h("table", {},
    h("thead", {}, h("tr", {}, parts.map(({ name, kind }) => h(`th${kind}`, { scope: "col" }, name)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, parts.map(({ name, kind, cell }) => h(`td${kind}`, { "data-label": name }, h("div", {}, cell(row))))))));
}

/** Those with no value are left out. @param {Record<string, Child>} pairs @returns {HTMLElement} */
export const facts = (pairs) => h("dl", {}, Object.entries(pairs).map(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : null)));

/** The share of each verdict, as one bar. @param {Counts} counts @returns {HTMLElement} */
export function shares(counts) {
  const present = verdicts.filter((verdict) => counts[verdict]);
  const label = present.map((verdict) => `${counts[verdict]} ${say(verdict)}`).join(", ");
  return h("div.shares", { role: "img", "aria-label": label, title: label }, present.map((verdict) => {
    const part = h(`i.${tone(verdict)}`);
    part.style.flexGrow = String(counts[verdict]);
    return part;
  }));
}

/** Shows JSON whole; what is large enough to stall the page, only on request. @param {unknown} value @returns {HTMLElement} */
export function tree(value) {
  const size = JSON.stringify(value).length;
  if (size < 20_000) return branch(value);
  const button = h("button", { onclick: () => button.replaceWith(branch(value)) }, `Show all ${number(size)} characters`);
  return button;
}

/** A string stands in a box of its own, so it cannot pass for more fields. @param {unknown} value @returns {HTMLElement} */
function branch(value) {
  if (typeof value === "string") return h("span.string", {}, value || h("span.quiet", {}, "empty"));
  if (value === null || typeof value !== "object" || value instanceof Digits) return h("span.literal", {}, String(value));
  const entries = Object.entries(value);
  if (!entries.length) return h("span.literal", {}, Array.isArray(value) ? "[]" : "{}");
  return h("dl.tree", {}, entries.map(([key, child]) => [h("dt", {}, Array.isArray(value) ? `[${key}]` : key), h("dd", {}, branch(child))]));
}

/** @param {string} page @param {Query} query @param {string | undefined} next @param {string[]} labels @returns {Child} */
export const pager = (page, query, next, labels = ["← Newest", "Older →"]) => Boolean(query.cursor || next) &&
  h("div.top", {}, h("span", {}, query.cursor && link(page, { ...query, cursor: "" }, labels[0])), next && link(page, { ...query, cursor: next }, labels[1]));

const maxUntrusted = 16; // as in the engine

/** An event has no values unless it has the arguments. @param {Untrusted} call @returns {Child} */
export const untrustedValues = ({ untrusted }) => untrusted && h("div.stack.untrusted", { role: "group", "aria-label": "Not trusted" },
  untrusted.map(({ arg, value }) => h("div.row", {}, badge("flagged", "not trusted"), code(arg), value !== undefined && branch(value))),
  untrusted.length >= maxUntrusted && h("p", {}, "And perhaps more: no further values are listed."));

/** Where a call was made. @param {Folders} call @returns {Child} */
export const folders = ({ cwd, project, home }) => (cwd || project || home) && facts({ cwd, project, home });
