// The share of each class. Its rows are the class filter, and the legend of the colours.
import { element, find, meter, swatch } from "./dom.js";
import { formatPercent, formatPlural } from "./format.js";
import { watchInputs } from "./memo.js";
import { sampleOf } from "./profile.js";
import { admits, narrows, toggled } from "./totals.js";

/** Running, I/O and lock always have a row. */
const STANDING_CLASSES = 3;

/** @param {Profile} profile @param {Filter} filter @param {Totals} totals */
function describeDenominator(profile, filter, totals) {
  if (!totals.samples) return "No sample matches the filters.";
  const adjective = narrows(filter) || profile.narrowed ? "selected" : "ranked";
  const remark =
    totals.onlyIdle && !filter.idle ? " Without other work, idle time is ranked too." : "";
  const hint = filter.classes.size ? "" : " Pick a class to see it alone.";
  return `Of ${formatPlural(totals.samples, `${adjective} sample`)}.${remark}${hint}`;
}

/** @param {Profile} profile @param {Change} change @returns {View} */
export function createHistogram(profile, change) {
  const rows = profile.classes.map(() => element("button", "class-row"));
  const present = new Set(
    [...profile.groups.keys()].map(group => sampleOf(profile, group).waitClass),
  );
  find("#histogram").append(
    ...rows.filter((_, each) => each < STANDING_CLASSES || present.has(each)),
  );
  const changed = watchInputs();

  return (filter, totals) => {
    if (!changed(totals)) return;
    const unranked = new Set(totals.unranked.map(group => sampleOf(profile, group).waitClass));
    rows.forEach((row, each) => {
      const ns = totals.classNs[each];
      const shown = admits(filter.classes, each) && totals.ns > 0;
      row.replaceChildren(
        element("span", "", swatch(profile, each), profile.classes[each].label),
        !ns && unranked.has(each)
          ? element("i", "", "not ranked")
          : meter(profile, each, ns && ns / totals.ns),
        element("b", "", shown && (ns || !unranked.has(each)) ? formatPercent(ns, totals.ns) : "–"),
      );
      // The kernel counts this by thread and not by sample, so it is known only without filters.
      if (profile.classes[each].name === "running" && ns && !narrows(filter) && profile.queueing) {
        row.append(element("span", "hint", profile.queueing));
      }
      row.setAttribute("aria-pressed", String(filter.classes.has(each)));
      row.onclick = () => change({ classes: toggled(filter.classes, [each]) });
    });
    find("#denominator").textContent = describeDenominator(profile, filter, totals);
  };
}
