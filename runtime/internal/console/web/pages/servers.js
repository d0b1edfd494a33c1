/** @import {Loaded, Page, Server} from "../types.js" */
import { get } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { badge, card, code, count, empty, facts, heading, table, time } from "../parts.js";
import { flowOf, signIns } from "../signins.js";

/** @param {string[]} [list] @returns {HTMLElement | undefined} */
const names = (list) => list && code(list.join(", "));

/** @param {Server} server @param {Loaded} loaded @returns {HTMLElement} */
function serverCard(server, loaded) {
  const drift = server.drift ?? [];
  const pins = loaded.tools.filter(({ name }) => name.startsWith(`${server.name}.`));
  return card(code(server.name), h("div.row", {}, drift.length > 0 && badge("changed", "drift"), badge(server.state)),
    server.error && h("p.notice.bad", {}, server.error),
    facts({
      Transport: server.sse ? "HTTP+SSE" : server.transport, OAuth: flowOf(server), Revision: server.revision,
      Trusts: server.private_ca && "a private certificate authority", Inherits: names(server.inherit_env),
      Offers: server.state === "up" && count(server.tools, "tool"), Pins: !server.pinned && badge("gap", "not pinned"),
      "Other forms": names(server.forms), "Text may change": names(server.keep_pinned_text),
      Arguments: server.coerce && "converted to fit the pinned schemas",
      Checked: server.checked_at && time(server.checked_at), "Next try": server.retry_at && time(server.retry_at),
    }),
    drift.length > 0 && [
      table(drift, { Tool: (d) => code(d.tool), Drift: (d) => d.text_only ? badge(d.change, "text only") : badge(d.change) }),
      h("p.quiet", {}, "Outside shadow mode, a new or changed tool is hidden and refused. ", code(`mcpfw pin --server ${server.name}`), " shows what changed, and pins it."),
      drift.some((d) => d.text_only) && h("p.quiet", {}, "To keep serving a tool whose text alone changes, add it to the server's ", code("keep_pinned_text"), "."),
    ],
    server.kept_text && h("p.quiet", {}, "The server has reworded ", names(server.kept_text), ". Clients get the pinned text."),
    pins.length > 0 && h("details", {}, h("summary", {}, count(pins.length, "pinned tool")),
      h("ul.list", {}, pins.map((pin) => h("li", {}, code(pin.name), pin.read_only && badge("read only"))))));
}

/** @type {Page} */
export const servers = {
  title: "Servers",
  icon: "M3 4h14v5H3zm0 7h14v5H3zm3-4.5h.01M6 13.5h.01",
  show: (view) => [
    heading("Servers", "Whether each answers, and whether its tools still match their pins."),
    live(view.signal, () => Promise.all([get("servers"), get("policies")]), ([{ servers }, loaded]) =>
      servers.length ? h("div.pair", {}, servers.map((server) => serverCard(server, loaded))) : h("section.card", {}, empty("The policy names no server."))),
    signIns(view),
  ],
};
