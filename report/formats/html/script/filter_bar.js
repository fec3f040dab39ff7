// The bar at the top: filters that are typed, and a summary of all that are set.
import { find, findInput } from "./dom.js";
import {
  NS_PER_SECOND,
  formatCount,
  formatDuration,
  formatPlural,
  formatSeconds,
} from "./format.js";
import { compilePattern } from "./pattern.js";
import { emptyFilter, narrows } from "./totals.js";

/** @param {Profile} profile @param {Filter} filter @param {Totals} totals */
function describeFilter(profile, filter, totals) {
  if (!compilePattern(filter.pattern)) return "That regular expression is not valid.";
  const parts = [...filter.classes].sort().map(each => profile.classes[each].label);
  if (filter.pattern.trim() || filter.picked.size) {
    parts.push(
      `${formatCount(totals.threads.length)} of ${formatPlural(profile.threads.length, "thread")}`,
    );
  }
  if (filter.range) {
    const warning = totals.pauses < profile.enoughPauses ? ", so shares are rough" : "";
    parts.push(
      `${formatDuration(totals.wallNs)}: ${formatPlural(totals.pauses, "pause")}${warning}`,
    );
  }
  return parts.length ? `Showing ${parts.join(" · ")}` : "";
}

/** @param {Profile} profile @param {ChangeFilter} change @returns {View} */
export function createFilterBar(profile, change) {
  const pattern = findInput("#thread-pattern");
  const idle = findInput("#idle");
  const ends = [findInput("#from"), findInput("#to")];
  const readRange = () => {
    const [from, to] = ends.map((input, end) =>
      input.value ? Math.round(input.valueAsNumber * NS_PER_SECOND) : profile.extent[end],
    );
    const isSet = ends.some(input => input.value);
    ends.forEach(input => input.setAttribute("aria-invalid", String(from >= to)));
    change({ range: isSet ? [from, Math.max(from, to)] : null });
  };
  ends.forEach((input, end) => {
    input.placeholder = formatSeconds(Math.round(profile.extent[end] / 1e6) * 1e6);
    input.addEventListener("input", readRange);
  });
  pattern.addEventListener("input", () => change({ pattern: pattern.value }));
  idle.addEventListener("change", () => change({ idle: idle.checked }));
  find("#reset").addEventListener("click", () => {
    change({ ...emptyFilter(), idle: idle.checked });
    pattern.focus({ preventScroll: true });
  });
  const allRanked = profile.groups.every(group => group.ranked);

  return (filter, totals) => {
    idle.checked = filter.idle;
    const hasNoUse = allRanked && !filter.idle && !totals.unranked.length;
    /** @type {HTMLElement} */ (idle.parentElement).hidden = hasNoUse;
    if (pattern.value !== filter.pattern) pattern.value = filter.pattern;
    pattern.setAttribute("aria-invalid", String(!compilePattern(filter.pattern)));
    if (!ends.some(input => input === document.activeElement)) {
      ends.forEach((input, end) => {
        input.value = filter.range ? formatSeconds(filter.range[end]) : "";
        input.removeAttribute("aria-invalid");
      });
    }
    find("#selected").textContent = describeFilter(profile, filter, totals);
    find("#reset").hidden = !narrows(filter);
  };
}
