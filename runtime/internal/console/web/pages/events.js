/** @import {Event, Page} from "../types.js" */
import { get } from "../api.js";
import { form, h } from "../dom.js";
import { live } from "../live.js";
import { code, empty, heading, href, link, pager, say, table, time, tree, untrustedValues, verdicts } from "../parts.js";
import { ownSubject, runOf } from "../people.js";
import { badges, claimsLine, detail } from "../steps.js";

/** @type {Record<string, readonly string[]>} */
const choices = { kind: ["call", "output", "approval", "spend", "load", "sign_in", "all"], verdict: ["", ...verdicts], since: ["", "30m", "3h", "24h", "7d", "30d"] };

/** @param {string} name @param {string} value @returns {HTMLElement} */
function field(name, value) {
  const options = Object.hasOwn(choices, name) && [...new Set([...choices[name], value || choices[name][0]])];
  return h("label.field", {}, name[0].toUpperCase() + name.slice(1), options
    ? h("select", { name }, options.map((option) => h("option", { value: option, selected: option === value }, say(option) || "any")))
    : h("input", { name, value, autocapitalize: "off", spellcheck: "false" }));
}

/** @param {Event} event @returns {void} */
function showWhole(event) {
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { onclose: () => dialog.remove(), "aria-label": "Event" },
    h("div.stack", {}, h("div.top", {}, h("h2", {}, "Event"), h("button", { onclick: () => dialog.close() }, "Close")), tree(event))));
  document.body.append(dialog);
  dialog.showModal();
}

/** @type {Page} */
export const events = {
  title: "Events",
  icon: "M7 5h10M7 10h10M7 15h10M3.5 5h.01M3.5 10h.01M3.5 15h.01",
  forDevelopers: true,
  show({ query, signal }) {
    // A filter that a link brought gets a field too, so that none is at work unseen.
    const names = new Set(["kind", "verdict", "tool", "caller", "subject", "rule", "since", ...Object.keys(query).filter((name) => name && name !== "cursor")]);
    return [
      heading("Events", "The record, newest first."),
      form((fields) => (location.hash = href("events", fields)), "form.card",
        h("div.fields", {}, [...names].map((name) => field(name, query[name] ?? "")), h("button", {}, "Filter"))),
      live(signal, () => get("audit", { limit: 50, kind: "call", ...query }), (page) => h("section.card", {},
        !page.events.length ? empty("No event fits.") : table(page.events, {
          Time: (e) => time(e.time),
          Result: badges,
          Tool: (e) => e.tool && link("events", { ...query, cursor: "", tool: e.tool }, code(e.tool)),
          Who: (e) => (e.caller || e.subject) && [
            ownSubject(e) && h("div.name", {}, link("events", { ...query, cursor: "", subject: e.subject }, e.subject)),
            e.caller && h(ownSubject(e) ? "div.name.quiet" : "div.name", {}, link("events", { ...query, cursor: "", caller: e.caller }, e.caller)),
          ],
          Run: (e) => e.run && link("runs", runOf(e), e.run),
          Why: (e) => [e.rule && code(e.rule), detail(e) && h("p.quiet", {}, detail(e)), untrustedValues(e), claimsLine(e)],
          "#": (e) => h("button.action", { onclick: () => showWhole(e) }, "Details"),
        }),
        pager("events", query, page.next))),
    ];
  },
};
