// Events, told as the steps of a run.

/** @import {Child} from "./dom.js" */
/** @import {Event} from "./types.js" */
import { h } from "./dom.js";
import { badge, code, folders, say, time, tone, tree, untrustedValues } from "./parts.js";
import { approvedBy, person } from "./people.js";
import { flow } from "./rule.js";

/** @param {Event} event @returns {string} what came of it */
const result = (event) => event.verdict ?? event.outcome ?? event.state ?? event.kind;

/** @param {Event} event @returns {Child} */
export function badges(event) {
  const would = event.would_outcome ?? event.would;
  const unsent = event.verdict && event.outcome;
  const inspected = event.outcome && event.outcome !== "not_sent" ? `output ${event.outcome}` : undefined;
  return [badge(result(event), inspected), would && " ", would && badge(would, `would: ${say(would)}`), unsent && " ", unsent && badge(unsent)];
}

/** @param {Event} event @returns {string} who approved or decided, unless its reason says so */
function deciders(event) {
  const approved = approvedBy(event.approvers);
  if (approved && event.state === "pending") return `so far ${approved}`;
  if (approved && event.state !== "rejected" && event.state !== "expired") return event.kind === "call" && event.reason?.includes(approved) ? "" : approved;
  return event.by ? `by ${person({ caller: event.by, subject: event.by_subject })}` : "";
}

/** @param {Event} event @returns {string} */
export function detail(event) {
  return [
    event.server,
    deciders(event),
    !event.reason?.endsWith(` by rule ${event.rule}`) && event.reason, // the stock reason adds nothing to the rule's id
    event.verdict && event.would_rule && event.would_rule !== event.rule && `in shadow: ${event.would_rule}`,
    event.signals?.join(", "),
    event.kind === "spend" && `${event.cost_cents ?? 0} cents on ${event.model}`,
    event.kind === "load" && `${event.bundle?.slice(0, 19)}, changed: ${event.changed?.join(", ") || "no rule"}`,
  ].filter(Boolean).join(" · ");
}

/** It is cut short, since a person may be in hundreds of groups. @param {Event} event @returns {Child} */
export function claimsLine({ claims }) {
  const text = flow(claims);
  return claims && h("p.quiet", {}, `claims ${text.length > 120 ? `${text.slice(0, 120)}…` : text}`);
}

/** Clean outputs are left out: they say only that a call returned. @param {Event[]} events @returns {Event[]} */
export const telling = (events) => events.filter((event) => event.outcome !== "clean" || event.would_outcome);

/** @param {Event[]} events oldest first @param {boolean} brief @returns {HTMLElement} */
export function steps(events, brief = false) {
  return h("ol.steps", {}, events.map((event) => {
    const text = brief ? event.signals?.join(", ") : detail(event);
    const rule = !brief && event.kind === "call" && event.rule;
    return h(`li.${tone(result(event))}`, {},
      h("div.row", {}, event.tool && code(event.tool), badges(event), time(event.time)),
      (rule || text) && h("p.quiet", {}, rule && code(rule), rule && text && " · ", text),
      !brief && untrustedValues(event),
      !brief && event.args !== undefined && tree(event.args),
      !brief && claimsLine(event),
      !brief && folders(event));
  }));
}
