// Verdicts over time, as stacked columns.

/** @import {Bucket, Counts} from "./types.js" */
import { h } from "./dom.js";
import { card, count, number, say, tone, verdicts } from "./parts.js";

/** @param {Counts} counts @returns {number} */
export const total = (counts) => verdicts.reduce((sum, verdict) => sum + (counts[verdict] ?? 0), 0);

/** @param {Bucket[]} buckets @returns {Counts} */
export const totals = (buckets) => Object.fromEntries(verdicts.map((v) => [v, buckets.reduce((sum, bucket) => sum + (bucket.verdicts[v] ?? 0), 0)]));

/** The top of the scale: a round number whose half is whole. @param {number} most @returns {number} */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 10)) - 1);
  return unit * ([10, 16, 20, 30, 40, 60, 80].find((step) => step * unit >= most) ?? 100);
}

/** @param {Bucket[]} buckets @returns {HTMLElement} */
export function chart(buckets) {
  const top = ceiling(Math.max(0, ...buckets.map((bucket) => total(bucket.verdicts))));
  const days = Date.now() - Date.parse(buckets[0]?.time) > 2 * 86_400_000;
  /** @type {(bucket: Bucket) => string} */
  const when = (bucket) => new Date(bucket.time).toLocaleString([], { hourCycle: "h23", hour: "2-digit", minute: "2-digit", ...(days && { month: "short", day: "numeric" }) });
  /** @type {(counts: Counts) => string} */
  const describe = (counts) => verdicts.filter((v) => counts[v]).map((v) => `${counts[v]} ${say(v)}`).join(", ") || "no calls";

  const columns = buckets.map((bucket) => h("div", { title: `${when(bucket)}: ${describe(bucket.verdicts)}` },
    verdicts.filter((v) => bucket.verdicts[v]).map((v) => {
      const part = h(`i.${tone(v)}`);
      part.style.height = `${(100 * (bucket.verdicts[v] ?? 0)) / top}%`;
      return part;
    })));
  const sums = totals(buckets);
  const marks = buckets.length ? [0, 0.5, 1].map((share) => buckets[Math.round(share * (buckets.length - 1))]) : [];
  return card("Verdicts over time", h("div.row.legend", {}, verdicts.map((v) => h(`span.${tone(v)}`, {}, `${say(v)} ${number(sums[v] ?? 0)}`))),
    h("div.chart", { role: "img", "aria-label": `${count(total(sums), "call")}: ${describe(sums)}` },
      h("div.scale", {}, [top, top / 2, 0].map((n) => h("span", {}, number(n)))),
      h("div.plot", {}, columns),
      h("div.axis", {}, marks.map((bucket) => h("span", {}, when(bucket))))));
}
