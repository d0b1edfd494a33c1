/** @import {Page, Tool} from "../types.js" */
import { get } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { card, choice, code, count, empty, heading, link, number, shares, table, time } from "../parts.js";

const shown = 200;

/** @type {Page} */
export const tools = {
  title: "Tools and gaps",
  icon: "M3.5 3.5h5v5h-5zm8 0h5v5h-5zm-8 8h5v5h-5zm8 2.5h5M14 11.5v5",
  show({ developer, query: { since = "7d" }, signal }) {
    /** @type {(title: string, list: Tool[], none: string, advice?: HTMLElement) => HTMLElement} */
    const section = (title, list, none, advice) => card(title, h("span.quiet", {}, count(list.length, "tool")), !list.length ? empty(none) : [advice,
      table(list.slice(0, shown), {
        Tool: (t) => (developer ? link("events", { since, tool: t.tool }, code(t.tool)) : code(t.tool)),
        Callers: (t) => t.callers.join(", "), Verdicts: (t) => shares(t.verdicts), "#Calls": (t) => number(t.calls), "#Last": (t) => time(t.last_seen),
      }),
      list.length > shown && h("p.quiet", {}, code("mcpfw tools"), ` lists the other ${number(list.length - shown)}.`)]);
    return [
      heading("Tools and gaps", "Every tool that an agent called. A gap is one that no rule decided.", choice("tools", {}, "since", ["3h", "24h", "7d", "30d"], since)),
      live(signal, () => get("tools", { since }), ({ tools }) => [
        section("Gaps", tools.filter((t) => t.status === "gap"), "A rule decided every call.", h("p.quiet", {}, code("mcpfw suggest"), " drafts rules and tests for these.")),
        section("Covered", tools.filter((t) => t.status !== "gap"), "No rule decided a call in this period."),
      ]),
    ];
  },
};
