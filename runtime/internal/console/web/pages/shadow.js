/** @import {Page} from "../types.js" */
import { get } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { badge, choice, code, count, empty, heading, href, number, shadowStillStops, table, time } from "../parts.js";

/** @type {Page} */
export const shadow = {
  title: "Shadow mode",
  icon: "M10 17a7 7 0 1 0 0-14 7 7 0 0 0 0 14zm0-14v14m0-10.5h6M10 10h7m-7 3.5h6",
  show({ developer, query: { since = "7d" }, signal }) {
    return [
      heading("Shadow mode", "What rules on trial would have done. Enforce a rule once all its calls are ones that you want stopped.",
        choice("shadow", {}, "since", ["3h", "24h", "7d", "30d"], since)),
      h("p.notice.note", {}, shadowStillStops),
      live(signal, () => get("shadow", { since }), ({ rules }) => h("section.card", {},
        !rules.length ? empty("No rule in shadow would have changed a verdict in this period.") : [
          h("h2", {}, `${count(rules.reduce((sum, rule) => sum + rule.calls, 0), "call")}, by ${count(rules.length, "rule")}`),
          table(rules, {
            Rule: (r) => code(r.rule), Policy: (r) => r.policy, Would: (r) => badge(r.would),
            Tools: (r) => code(r.tools.join(", ")), "#Calls": (r) => number(r.calls), "#Last": (r) => time(r.last_seen),
            "#": (r) => developer && h("a.action", { href: href("events", { kind: "all", since, would: r.would, rule: r.rule }) }, "See the calls"),
          })])),
    ];
  },
};
