// The queue. A card never moves or leaves while the page is open, so that a click cannot land on another call.

/** @import {Child} from "../dom.js" */
/** @import {Approval, Identity, Loaded, Page, View} from "../types.js" */
import { get, listApprovals, request } from "../api.js";
import { fill, h } from "../dom.js";
import { every, live } from "../live.js";
import { badge, card, choice, code, empty, facts, folders, heading, link, number, problem, table, time, tree, untrustedValues } from "../parts.js";
import { approvedBy, ownSubject, person, runOf } from "../people.js";
import { conditions, needs } from "../rule.js";
import { steps, telling } from "../steps.js";

const shownAtOnce = 50;
const largeBytes = 100_000; // larger arguments are fetched only on request, and for one call at a time

/** @param {string} id @returns {string} */
const pathOf = (id) => `/v1/approvals/${encodeURIComponent(id)}`;

/** @param {Approval} held @returns {HTMLElement} */
function earlierSteps(held) {
  const place = h("div.stack");
  const before = { caller: held.caller, subject: ownSubject(held), until: held.created };
  const since = new Date(Date.parse(held.created) - 30 * 60_000).toISOString();
  // An agent chooses its run's id and how much it does, so a flag is looked for among all its results.
  Promise.all([get("audit", { ...before, kind: "all", run: held.run, limit: 30 }), get("audit", { ...before, since, outcome: "flagged", limit: 1 })]).then(([run, flags]) => {
    const earlier = telling(run.events).filter((event) => event.approval_id !== held.id).slice(0, 6).reverse();
    const unseen = flags.events.find((flag) => !earlier.some(({ id }) => id === flag.id));
    fill(place, earlier.length ? steps(earlier, true) : h("p.quiet", {}, "This is its first call."),
      unseen && h("p.notice.wait", {}, "At ", time(unseen.time), ` ${ownSubject(held) || "this caller"} got a flagged result from `, link("runs", runOf(unseen), code(unseen.tool)), "."));
  }, (error) => fill(place, problem(error)));
  return place;
}

/** @param {Approval} held @param {Loaded} loaded @returns {Child} */
function holdingRules(held, loaded) {
  const policy = loaded.policies.find(({ name }) => name === held.policy);
  const all = [...(policy?.rules ?? []), ...(policy?.guards ?? [])];
  return [h("h3", {}, "Why it is held"), h("p", {}, held.reason), ...(held.requirements ?? []).map((requirement) => {
    const rules = all.filter(({ id }) => id === requirement.rule);
    return facts({
      rule: [code(requirement.rule), h("span.quiet", {}, ` in policy ${held.policy}`)],
      when: rules.length === 1 && conditions(rules[0]),
      // The user may confirm only if every rule lets them.
      needs: needs(held.requirements?.every(({ confirm }) => confirm) ? requirement : { ...requirement, confirm: undefined }),
    });
  })];
}

/** @param {Approval} held @returns {boolean} */
const isLarge = (held) => (held.size ?? 0) > largeBytes;

/** @param {Approval} held @param {(value: unknown) => HTMLElement} show @returns {Child} */
const details = (held, show) => [
  untrustedValues(held), // first, since long arguments would push it out of sight
  show(held.args ?? {}),
  held.inputs !== undefined && [h("h3", {}, "Answers to the server's questions"), show(held.inputs)],
  held.destination && facts({ destination: held.destination }),
  folders(held),
];

/** @type {(() => void) | undefined} */
let hideLarge;

/** They are shown as JSON text, since an element for each value would stall the page. @param {Approval} held @returns {HTMLElement} */
function largeDetails(held) {
  const place = h("div.stack");
  const button = h("button", { onclick: () => request("GET", pathOf(held.id)).then(show, (error) => fill(place, problem(error), button)) },
    `Show all ${number(held.size ?? 0)} bytes`);
  /** @param {Approval} whole @returns {void} */
  function show(whole) {
    hideLarge?.();
    hideLarge = () => fill(place, button);
    fill(place, whole.size ? details(whole, (value) => h("span.string", {}, JSON.stringify(value))) : h("p.quiet", {}, "The arguments have been erased."));
  }
  fill(place, button);
  return place;
}

/** @param {Approval} held @returns {string} */
const decider = (held) => person({ caller: held.decided_by, subject: held.decided_by_subject });

/** @param {Approval} held @returns {HTMLElement} */
function ending(held) {
  if (held.state === "rejected") return h("p.notice.bad", { role: "status" }, `Rejected by ${decider(held)}.`);
  if (held.state === "expired") return h("p.notice.neutral", { role: "status" }, "Expired.");
  const released = approvedBy(held.approved_by) || "approved";
  return h("p.notice.good", { role: "status" }, `${released[0].toUpperCase()}${released.slice(1)}. The same call passes once.`);
}

/** @param {Approval} held @param {Identity} me @returns {string} */
function progress(held, me) {
  const own = held.subject?.toLowerCase() === me.subject?.toLowerCase();
  return [
    held.approved_by ? `So far ${approvedBy(held.approved_by)}. The call is still held: ${held.awaited}.` : (held.missing ?? 0) > 1 && "Nobody has approved it yet.",
    own && "This is your own call, so others decide on it.",
  ].filter(Boolean).join(" ");
}

/** @param {Approval} held @param {Loaded} loaded @param {Identity} me @returns {{element: HTMLElement, update: (now: Approval) => void, open: () => boolean}} */
function holdCard(held, loaded, me) {
  const notice = h("div");
  const changed = h("div");
  const soFar = h("p.progress", { role: "status", hidden: true });
  const note = /** @type {HTMLInputElement} */ (h("input", { "aria-label": "Note for the record", placeholder: "Add a note (optional)", maxlength: 500 }));
  const buttons = [h("button.bad", { onclick: () => decide("reject") }, "Reject"), h("button.primary", { onclick: () => decide("approve") }, "Approve")];
  const verdict = h("div.row.verdict", { tabindex: -1 }, note, buttons);
  const element = h("section.card.hold", { "aria-label": `Held call ${held.id}` },
    h("div.top", {}, h("h2", {}, code(held.tool)), h("span.quiet", {}, code(held.id), " · held at ", time(held.created))),
    changed,
    h("div.sides", {},
      h("div.stack", {},
        h("h3", {}, "What ", h("strong", {}, person(held)), " would send"), isLarge(held) ? largeDetails(held) : details(held, tree),
        (held.server || held.skill) && facts({ server: held.server && [code(held.server.address), h("span.quiet", {}, ` ${held.server.fingerprint}`)], skill: held.skill }),
        holdingRules(held, loaded)),
      h("div.stack.context", {}, h("h3", {}, "Earlier in run ", link("runs", runOf(held), held.run)), earlierSteps(held))),
    soFar, notice, verdict);

  /** @param {Approval} now @returns {void} */
  function update(now) {
    if (element.classList.contains("over")) return;
    if (now.rule_changed && !changed.firstChild) fill(changed, h("p.notice.wait", {}, "The rule was edited after it held this call."));
    const text = now.state === "pending" ? progress(now, me) : "";
    if ((soFar.dataset.text ?? "") !== text) {
      // The line never shrinks, so that the cards below do not move up.
      if (!soFar.hidden) soFar.style.minHeight = `${soFar.offsetHeight}px`;
      soFar.hidden = false;
      fill(soFar, (soFar.dataset.text = text));
    }
    if (now.state === "pending") return;
    if (verdict.contains(document.activeElement)) verdict.focus();
    verdict.style.minHeight = `${verdict.offsetHeight}px`;
    element.classList.add("over");
    fill(verdict, ending(now));
  }
  /** @param {"approve" | "reject"} action @returns {Promise<void>} */
  async function decide(action) {
    fill(notice);
    await request("POST", `${pathOf(held.id)}/${action}`, JSON.stringify({ note: note.value })).then(update, (error) => fill(notice, problem(error)));
  }
  update(held);
  return { element, update, open: () => !element.classList.contains("over") };
}

/** @param {View} view @returns {HTMLElement[]} */
function queue({ me, signal }) {
  /** @type {Map<string, ReturnType<typeof holdCard>>} */
  const cards = new Map();
  const list = h("div.stack");
  const below = h("div");
  every(1500, signal, async () => {
    const pending = await listApprovals();
    for (const [id, shown] of cards) {
      if (shown.open()) shown.update(pending.find((held) => held.id === id) ?? (await request("GET", pathOf(id))));
    }
    const unseen = pending.filter(({ id }) => !cards.has(id));
    const fresh = unseen.slice(0, shownAtOnce - (pending.length - unseen.length));
    const loaded = fresh.length ? await get("policies") : null;
    for (const held of fresh) {
      const shown = holdCard(isLarge(held) ? held : await request("GET", pathOf(held.id)), /** @type {Loaded} */ (loaded), me);
      cards.set(held.id, shown);
      list.append(shown.element);
    }
    const more = unseen.length - fresh.length;
    fill(below, more ? empty(`${more} more will show as these are decided.`) : !pending.length && h("div.card", {}, empty("Nothing is waiting. Held calls appear here as they come.")));
  }, (error) => fill(below, problem(error)));
  return [list, below];
}

/** @param {AbortSignal} signal @returns {HTMLElement} */
const history = (signal) => live(signal, () => listApprovals("all"), (approvals) => card("Recent approvals", null,
  !approvals.length ? empty("No call has been held.") : table(approvals, {
    Held: (a) => time(a.created), State: (a) => badge(a.state), Tool: (a) => code(a.tool), Caller: person,
    Run: (a) => a.run && link("runs", runOf(a), a.run), Rule: (a) => a.rule && code(a.rule),
    Decision: (a) => (a.state === "rejected" ? `rejected by ${decider(a)}` : a.approved_by && `${a.decided_by ? "" : "so far "}${approvedBy(a.approved_by)}`), Note: (a) => a.note,
  })));

/** @type {Page} */
export const approvals = {
  title: "Approvals",
  icon: "M10 17a7 7 0 1 0 0-14 7 7 0 0 0 0 14zm-3-7 2 2.2L13 8",
  forDevelopers: true,
  show: (view) => [
    heading("Approvals", "Once it is approved, the same call from the same person passes once.", choice("approvals", {}, "show", ["waiting", "all"], view.query.show ?? "waiting")),
    view.query.show === "all" ? history(view.signal) : queue(view),
  ],
};
