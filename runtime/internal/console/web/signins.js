// Who is signed in to which server. A developer sees everyone's sign-ins, and a member their own.

/** @import {Child} from "./dom.js" */
/** @import {Server, SignIn, View} from "./types.js" */
import { get, request, search } from "./api.js";
import { fill, form, h } from "./dom.js";
import { live } from "./live.js";
import { card, code, count, empty, href, link, pager, problem, table, time } from "./parts.js";

const flows = { client_credentials: "the gateway's own token", exchange: "the caller's token is exchanged", user: "each person signs in" };

/** @param {Server} server @returns {Child} whose token the server gets */
export const flowOf = ({ flow, name, sign_ins }) =>
  flow && [flows[flow], sign_ins !== undefined && [": ", link("servers", { server: name }, count(sign_ins, "sign-in"))]];

/** @param {View} view @returns {HTMLElement} */
export function signIns({ signal, query, developer }) {
  const filter = { subject: query.subject, server: query.server };
  const filtered = Boolean(filter.subject || filter.server || query.cursor);
  const notice = h("div.stack", { role: "status" });
  const list = h("div");
  let shown = new AbortController();

  /** @param {string} subject @param {string} [server] @returns {Promise<void>} */
  async function signOut(subject, server) {
    if (!confirm(`Sign ${subject} out of ${server ?? "every server"}?`)) return;
    try {
      /** @type {{sign_ins: SignIn[]}} */
      const { sign_ins } = await request("DELETE", `/v1/sign-ins${search({ subject, server })}`);
      fill(notice, sign_ins.map((s) => (s.not_revoked
        ? h("p.notice.wait", {}, `${s.subject} is signed out of ${s.server}, but its tokens were not revoked: ${s.not_revoked}.`)
        : h("p.notice.good", {}, `${s.subject} is signed out of ${s.server}.`))));
    } catch (error) {
      fill(notice, problem(error));
    }
    load();
  }

  /** @param {{sign_ins: SignIn[], next?: string}} page @returns {Child} */
  const draw = (page) => (page.sign_ins.length > 0 || filtered) && card("Sign-ins",
    h("div.row", {},
      filtered && link("servers", {}, "Show all"),
      filter.subject && page.sign_ins.length > 0 &&
        h("button.bad", { onclick: () => signOut(filter.subject) }, "Sign out of every server"),
      developer && form((fields) => (location.hash = href("servers", fields)), "form.row",
        h("input", { name: "subject", value: filter.subject, placeholder: "Subject", "aria-label": "Subject" }), h("button", {}, "Find"))),
    page.sign_ins.length === 0 ? empty("No sign-in fits.") : table(page.sign_ins, {
      Subject: (s) => link("servers", { subject: s.subject }, s.subject),
      Server: (s) => code(s.server),
      Since: (s) => time(s.since),
      Scopes: (s) => [code(s.scopes.join(" ")), s.ended && h("p.quiet", {}, `Not in use: ${s.ended}.`)],
      "#": (s) => h("button.action", { onclick: () => signOut(s.subject, s.server), "aria-label": `Sign ${s.subject} out of ${s.server}` }, "Sign out"),
    }),
    pager("servers", query, page.next, ["← First", "More →"]));

  function load() {
    shown.abort();
    shown = new AbortController();
    fill(list, live(AbortSignal.any([signal, shown.signal]), () => get("sign-ins", { ...filter, cursor: query.cursor }), draw));
  }

  load();
  return h("div.stack", {}, notice, list);
}
