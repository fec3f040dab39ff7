// The folders, files and peers that the selected time goes to.
import { element, fill, find, meter } from "./dom.js";
import { formatPercent } from "./format.js";
import { watchInputs } from "./memo.js";
import { sampleOf } from "./profile.js";
import { sumBy } from "./totals.js";

const OBJECT_ROWS = 5;
const CALLS_SHOWN = 3;
const LEAST_OBJECT_SHARE = 0.02;
const WORTH_A_TABLE = 0.1;

/** @param {Profile} profile @returns {View} */
export function createObjectTable(profile) {
  const changed = watchInputs();
  return (_, totals) => {
    if (!changed(totals)) return;
    const weigh = (/** @type {number} */ group) => totals.groupNs[group];
    const rows = sumBy(totals.ranked, group => sampleOf(profile, group).bundle, weigh)
      .filter(({ key, ns }) => key && ns >= LEAST_OBJECT_SHARE * totals.ns)
      .slice(0, OBJECT_ROWS);
    // A single file has its site's row to name it.
    find("#objects").hidden = !rows.some(
      ({ key, ns }) => String(key).endsWith("*") && ns >= WORTH_A_TABLE * totals.ns,
    );
    fill(
      find("#object-rows"),
      rows.map(({ key, items, ns }) => {
        const [main] = sumBy(items, group => sampleOf(profile, group).waitClass, weigh);
        const calls = sumBy(items, group => sampleOf(profile, group).call, weigh)
          .filter(call => call.key)
          .slice(0, CALLS_SHOWN)
          .map(call => `${call.key} ${formatPercent(call.ns, ns)}`);
        return element(
          "div",
          "object-row",
          element("b", "", formatPercent(ns, totals.ns)),
          meter(profile, main.key, ns / totals.ns),
          element("code", "", key || ""),
          element("span", "hint", calls.join(", ")),
        );
      }),
    );
  };
}
