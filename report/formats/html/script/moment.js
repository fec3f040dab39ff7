// What a lane's threads did at a moment, for its tooltip.
import { element, swatch } from "./dom.js";
import { formatCount, formatDuration, formatMoment } from "./format.js";
import { findPause, nameThread, sampleOf } from "./profile.js";
import { describeMix } from "./tooltip.js";
import { sumBy } from "./totals.js";

const SITES_SHOWN = 3;

/**
 * The group and length of the thread's stay at a moment, if any.
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {Track} stays
 * @param {number} ns
 */
function findStay(profile, thread, stays, ns) {
  const { run } = thread;
  const { starts, ends } = profile.pauses;
  const next = findPause(profile, profile.runs[run], ns);
  const pause = next < profile.runs[run][1] && starts[next] <= ns ? next : next - 1;
  let [low, high] = [0, stays.length / 3];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (stays[3 * middle + 1] <= pause) low = middle + 1;
    else high = middle;
  }
  const [first, end, group] = stays.subarray(3 * low, 3 * low + 3);
  const length = ends[end - 1] - starts[first];
  return first <= pause && ns <= ends[pause] ? [{ thread, group, length }] : [];
}

/** @param {Profile} profile @param {Sample} sample @param {string} before */
function describePlace(profile, sample, before) {
  return element(
    "div",
    "",
    swatch(profile, sample.waitClass),
    `${before}${sample.state} `,
    element("span", "where", sample.where),
    " ",
    element("span", "object", sample.object),
  );
}

/**
 * @param {Profile} profile
 * @param {{thread: Thread, group: number}[]} stays
 * @param {Int8Array} layerOf
 */
function describeCrowd(profile, stays, layerOf) {
  /** @param {{thread: Thread}[]} some */
  const count = some => some.reduce((sum, { thread }) => sum + (thread.tasks || 1), 0);
  const counts = profile.classes.map((_, each) =>
    count(stays.filter(({ group }) => layerOf[group] === each)),
  );
  const ranked = stays
    .filter(({ group }) => layerOf[group] in counts)
    .map(({ thread, group }) => ({ thread, sample: sampleOf(profile, group) }));
  const idle = count(stays) - count(ranked);
  return [
    describeMix(profile, counts, formatCount),
    ...sumBy(
      ranked,
      ({ sample }) => `${sample.site} ${sample.object}`,
      stay => count([stay]),
    )
      .slice(0, SITES_SHOWN)
      .map(({ items, ns }) => describePlace(profile, items[0].sample, `${formatCount(ns)} × `)),
    element("div", "hint", idle ? `${formatCount(idle)} idle or waiting for others` : ""),
  ];
}

/** @param {Profile} profile @param {Lane} lane @param {number} ns @param {Int8Array} layerOf */
export function describeMoment(profile, lane, ns, layerOf) {
  const all = lane.threads.flatMap(thread => findStay(profile, thread, thread[lane.track], ns));
  const stays = all.filter(({ group }) => layerOf[group] >= 0);
  const heading = element("div", "", element("b", "", lane.name), ` at ${formatMoment(ns)}`);
  const hint = (/** @type {string} */ text) => element("div", "hint", text);
  if (!stays.length)
    return [heading, hint(all.length ? "In a class that is filtered out" : "No sample")];
  if (lane.threads.length > 1 && lane.track === "stays")
    return [heading, ...describeCrowd(profile, stays, layerOf)];
  return [
    heading,
    ...stays
      .slice(0, SITES_SHOWN)
      .flatMap(({ thread, group, length }) => [
        describePlace(profile, sampleOf(profile, group), ""),
        hint(
          lane.track === "path"
            ? `In ${nameThread(thread)}`
            : `Seen with this stack for ${formatDuration(length)}`,
        ),
      ]),
  ];
}
