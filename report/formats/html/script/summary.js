// What no filter changes: the heading, the answer, a launch's budget, notes, and the footer.
import { element, find } from "./dom.js";
import { formatDuration, formatPlural, formatThreads } from "./format.js";
import { nameHeadcount } from "./profile.js";

/**
 * What even a page without shares has.
 * @param {Data} data
 */
export function showAnswer({ answer, selection, version, host, startedAt }) {
  find("#answer").textContent = answer;
  find("#findings").hidden = !answer;
  find("#selection code").textContent = selection;
  find("#selection").hidden = !selection;
  find("#origin").textContent = [
    `stackpause ${version}`,
    host,
    startedAt && new Date(startedAt).toUTCString(),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Profile} profile @param {Totals} totals of the whole profile */
export function showSummary(profile, totals) {
  find("#facts").textContent =
    `${formatPlural(totals.pauses, "pause")} in ${formatDuration(totals.wallNs)} · ` +
    `${nameHeadcount(profile, profile.threads)}, ` +
    `${formatThreads(totals.ns / totals.wallNs)} ranked`;
  find("#budget").textContent = profile.budget.replace(/^ {2}/gm, "");
  find("#budget").hidden = !profile.budget;
  find("#notes ul").append(...profile.notes.map(note => element("li", "", note)));
  find("#notes").hidden = !profile.notes.length;
}
