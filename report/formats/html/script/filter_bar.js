// The bar at the top: filters that are typed, and a button to remove each one that is set.
import { copyButton } from "./clipboard.js";
import { element, fill, find, findInput } from "./dom.js";
import {
  NS_PER_SECOND,
  formatCount,
  formatMoment,
  formatPlural,
  formatSeconds,
} from "./format.js";
import { watchInputs } from "./memo.js";
import { compilePattern, matchThreads } from "./pattern.js";
import { countHeads, nameHeadcount, nameThread } from "./profile.js";
import { emptyFilter } from "./state.js";
import { toggled } from "./totals.js";

/** @param {Profile} profile @param {string} pattern */
function describePattern(profile, pattern) {
  if (!compilePattern(pattern)) return `${pattern}: not a valid regular expression`;
  const matched = matchThreads(profile, pattern);
  if (!matched.length && /^[^/].*[[*|^$]/.test(pattern))
    return `${pattern}: no name has this text; write a pattern as /${pattern}/`;
  if (profile.threads.some(({ tasks }) => tasks))
    return `${pattern}: ${nameHeadcount(profile, matched)}`;
  const [count] = countHeads(profile, matched);
  return `${pattern}: ${formatCount(count)} of ${nameHeadcount(profile, profile.threads)}`;
}

/** @param {Profile} profile @param {Set<Thread>} picked */
function describePicks(profile, picked) {
  const [first] = picked;
  if (picked.size === 1) return nameThread(first);
  const count = first.tasks ? countHeads(profile, [...picked])[1] : picked.size;
  return [...picked].every(({ title }) => title === first.title)
    ? `${first.title} × ${formatCount(count)}`
    : nameHeadcount(profile, [...picked]);
}

/** @param {Profile} profile @param {Bounds} range @param {Totals} totals */
function describeRange(profile, [from, to], { pauses }) {
  if (from >= profile.extent[1]) return `sampling ended at ${formatMoment(profile.extent[1])}`;
  if (from === to) return `from ${formatMoment(from)}: the end must be later than that`;
  const count = pauses ? formatPlural(pauses, "pause") : "no pause";
  const warning = pauses && pauses < profile.enoughPauses ? ", so shares are rough" : "";
  return `${formatMoment(from)} to ${formatMoment(to)}: ${count}${warning}`;
}

/**
 * Each one's words, and the change that removes it.
 * @param {Profile} profile
 * @param {State} state
 * @param {Totals} totals
 */
function listFilters(profile, { classes, pattern, picked, range, idle, search, zoom }, totals) {
  /** @type {[string, Partial<State>][]} */
  const filters = [...classes]
    .sort()
    .map(each => [profile.classes[each].label, { classes: toggled(classes, [each]) }]);
  if (pattern.trim()) filters.push([describePattern(profile, pattern.trim()), { pattern: "" }]);
  if (picked.size) filters.push([describePicks(profile, picked), { picked: new Set() }]);
  if (range) filters.push([describeRange(profile, range, totals), { range: null }]);
  if (idle) filters.push(["idle time ranked", { idle: false }]);
  if (search.trim()) filters.push([`search for ${search.trim()}`, { search: "" }]);
  if (zoom) filters.push(["flame graph zoomed", { zoom: null }]);
  return filters;
}

/** @param {Profile} profile @param {Change} change @returns {View} */
function createRangeFields(profile, change) {
  const ends = [findInput("#from"), findInput("#to")];
  /** @returns {Bounds | null} */
  const read = () => {
    const [from, to] = ends.map((input, end) =>
      input.value ? Math.round(input.valueAsNumber * NS_PER_SECOND) : profile.extent[end],
    );
    return ends.some(input => input.value) ? [from, Math.max(from, to)] : null;
  };
  ends.forEach((input, end) => {
    input.placeholder = formatSeconds(Math.round(profile.extent[end] / 1e6) * 1e6);
    input.addEventListener("input", () => change({ range: read() }, "typing"));
  });
  return ({ range }) => {
    // What is being typed stays as it is.
    const isCurrent = String(read()) === String(range);
    ends.forEach((input, end) => {
      if (!isCurrent) input.value = range ? formatSeconds(range[end]) : "";
      input.setAttribute("aria-invalid", String(Boolean(range && range[0] === range[1])));
    });
  };
}

/**
 * @param {Profile} profile
 * @param {Change} change
 * @param {(state: State) => string} linkTo
 * @returns {View}
 */
export function createFilterBar(profile, change, linkTo) {
  const [pattern, idle, reset] = ["#thread-pattern", "#idle", "#reset"].map(findInput);
  const showRange = createRangeFields(profile, change);
  const changed = watchInputs();
  const allRanked = profile.groups.every(group => group.ranked);
  /** @type {State} */
  let shown;
  // The button that was pressed goes away, so another takes the focus.
  const link = copyButton("Copy link", () => linkTo(shown));
  const remove = (/** @type {Partial<State>} */ changes) => {
    change(changes);
    link.focus({ preventScroll: true });
  };
  reset.after(link);
  reset.onclick = () => remove({ ...emptyFilter(), search: "", zoom: null });
  pattern.addEventListener("input", () => change({ pattern: pattern.value }, "typing"));
  idle.addEventListener("change", () => change({ idle: idle.checked }));

  return (state, totals) => {
    shown = state;
    idle.checked = state.idle;
    const hasNoUse = allRanked && !state.idle && !totals.unranked.length;
    /** @type {HTMLElement} */ (idle.parentElement).hidden = hasNoUse;
    if (pattern.value !== state.pattern) pattern.value = state.pattern;
    pattern.setAttribute("aria-invalid", String(!compilePattern(state.pattern)));
    showRange(state, totals);
    if (!changed(totals, state.search, state.zoom)) return;
    const chips = listFilters(profile, state, totals).map(([words, removal]) => {
      const chip = element("button", "chip", words);
      chip.setAttribute("aria-label", `Remove: ${words}`);
      chip.onclick = () => remove(removal);
      return chip;
    });
    fill(find("#selected"), chips);
    reset.hidden = !chips.length;
  };
}
