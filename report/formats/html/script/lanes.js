// The timeline's lanes: which there are, in what order, and what each did at a moment.
import { element, swatch } from "./dom.js";
import { formatCount, formatDuration, formatSeconds } from "./format.js";
import { findPause, listPools, sampleOf } from "./profile.js";
import { describeMix } from "./tooltip.js";
import { sumBy } from "./totals.js";

const SITES_SHOWN = 3;

/** @param {Profile} profile @param {Thread} thread */
function rankedTime({ groups, pauses: { clock } }, { stays }) {
  let ns = 0;
  for (let at = 0; at < stays.length; at += 3) {
    if (groups[stays[at + 2]].ranked) ns += clock[stays[at + 1]] - clock[stays[at]];
  }
  return ns;
}

/**
 * The busiest pool comes first, and within a pool the threads that did anything.
 * @param {Profile} profile
 */
export function orderPools(profile) {
  const busy = new Map(profile.threads.map(thread => [thread, rankedTime(profile, thread)]));
  return listPools(profile)
    .map(({ name, threads }) => ({
      name,
      threads: threads.sort((a, b) => Number(!busy.get(a)) - Number(!busy.get(b))),
      ns: threads.reduce((sum, thread) => sum + Number(busy.get(thread)), 0),
    }))
    .sort((a, b) => b.ns - a.ns);
}

/**
 * @param {{name: string, threads: Thread[]}[]} pools
 * @param {Set<Thread>} wanted
 * @param {boolean} byThread
 * @returns {Lane[]}
 */
export function listLanes(pools, wanted, byThread) {
  return pools.flatMap(pool => {
    const threads = pool.threads.filter(thread => wanted.has(thread));
    return byThread || threads.length < 2
      ? threads.map(thread => ({
          name: thread.name || "?",
          detail: String(thread.tid),
          threads: [thread],
        }))
      : [{ name: pool.name, detail: `× ${formatCount(threads.length)}`, threads }];
  });
}

/**
 * The group and length of the thread's stay at a moment, if any.
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {number} ns
 */
function findStay(profile, { stays, run }, ns) {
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
  return first <= pause && ns <= ends[pause] ? [{ group, ns: ends[end - 1] - starts[first] }] : [];
}

/**
 * A tooltip's lines.
 * @param {Profile} profile
 * @param {Lane} lane
 * @param {number} ns
 * @param {Int8Array} layerOf
 */
export function describeMoment(profile, lane, ns, layerOf) {
  const stays = lane.threads.flatMap(thread => findStay(profile, thread, ns));
  const heading = element(
    "div",
    "",
    element("b", "", lane.name),
    ` at ${formatSeconds(Math.round(ns / 1e6) * 1e6)} s`,
  );
  const place = (/** @type {Sample} */ sample, /** @type {string} */ before) =>
    element(
      "div",
      "",
      swatch(profile, sample.waitClass),
      `${before}${sample.state} `,
      element("span", "where", sample.where),
      " ",
      element("span", "object", sample.object),
    );
  if (lane.threads.length === 1 && stays.length) {
    const length = element(
      "div",
      "hint",
      `Seen with this stack for ${formatDuration(stays[0].ns)}`,
    );
    return [heading, place(sampleOf(profile, stays[0].group), ""), length];
  }
  const shown = stays.map(({ group }) => layerOf[group]).filter(layer => layer >= 0);
  const counts = profile.classes.map((_, each) => shown.filter(layer => layer === each).length);
  const idle = shown.filter(layer => layer >= counts.length).length;
  const samples = stays
    .filter(({ group }) => layerOf[group] in counts)
    .map(({ group }) => sampleOf(profile, group));
  return [
    heading,
    describeMix(profile, counts, formatCount),
    ...sumBy(
      samples,
      sample => `${sample.site} ${sample.object}`,
      () => 1,
    )
      .slice(0, SITES_SHOWN)
      .map(({ items }) => place(items[0], `${formatCount(items.length)} × `)),
    element(
      "div",
      "hint",
      idle ? `${formatCount(idle)} idle or waiting for others` : stays.length ? "" : "Not sampled",
    ),
  ];
}
