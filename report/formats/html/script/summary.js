// What no filter changes: the heading, deadlocks, a launch's budget, notes, and the footer.
import { element, find } from "./dom.js";
import { formatDuration, formatPlural, formatThreads } from "./format.js";

/** @param {Profile} profile @param {Totals} totals of the whole profile */
export function showSummary(profile, totals) {
  // After exec a thread has two lanes, and one id.
  const threads = new Set(profile.threads.map(({ run, tid }) => `${run} ${tid}`)).size;
  find("#facts").textContent =
    `${formatPlural(totals.pauses, "pause")} in ${formatDuration(totals.wallNs)} · ` +
    `${formatPlural(threads, "thread")}, ${formatThreads(totals.ns / totals.wallNs)} ranked`;
  find("#deadlocks").textContent = profile.deadlocks;
  find("#deadlocks").hidden = !profile.deadlocks;
  find("#budget pre").textContent = profile.budget;
  find("#budget").hidden = !profile.budget;
  find("#notes ul").append(...profile.notes.map(note => element("li", "", note)));
  find("#notes").hidden = !profile.notes.length;
  find("#origin").textContent = [
    `stackpause ${profile.version}`,
    profile.host,
    profile.startedAt && new Date(profile.startedAt).toUTCString(),
  ]
    .filter(Boolean)
    .join(" · ");
}
