// Keeps parts of a page up to date.

/** @import {Child} from "./dom.js" */
import { fill, h } from "./dom.js";
import { problem } from "./parts.js";

/**
 * Runs step now, and again after each pause while the tab is in view.
 * @param {number} pause in milliseconds
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 * @param {(error: unknown) => void} failed
 * @returns {Promise<void>}
 */
export async function every(pause, signal, step, failed) {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) await step().catch(failed);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/**
 * A region that is drawn again when its data changes, but not while someone is using it.
 * @template T
 * @param {AbortSignal} signal
 * @param {() => Promise<T>} load
 * @param {(data: T) => Child} draw
 * @param {number} pause
 * @returns {HTMLElement}
 */
export function live(signal, load, draw, pause = 5000) {
  const notice = h("div");
  const content = h("div.stack", {}, h("p.empty", {}, "Loading…"));
  const inUse = () => content.querySelector(":focus-visible, details[open]") || (!getSelection()?.isCollapsed && getSelection()?.containsNode(content, true));
  let shown = "";
  every(pause, signal, async () => {
    const data = await load();
    fill(notice);
    const next = JSON.stringify([data, new Date().getMinutes()]);
    if (next === shown || (shown && inUse())) return;
    shown = next;
    fill(content, draw(data));
  }, (error) => {
    fill(notice, problem(error));
    if (!shown) fill(content);
  });
  return h("div.stack", {}, notice, content);
}
