// Sums the part of the timeline that a filter selects.
import { matchThreads } from "./pattern.js";
import { findPause, sampleOf } from "./profile.js";

/** @returns {Filter} */
export function emptyFilter() {
  return { pattern: "", picked: new Set(), classes: new Set(), range: null, idle: false };
}

/** @param {Filter} filter */
export function narrows({ pattern, picked, classes, range }) {
  return Boolean(pattern.trim() || picked.size || classes.size || range);
}

/** @template T @param {Set<T>} set @param {T} member */
export function admits(set, member) {
  return !set.size || set.has(member);
}

/**
 * Adds the members, or removes them if all are there.
 * @template T
 * @param {Set<T>} set
 * @param {T[]} members
 */
export function toggled(set, members) {
  const result = new Set(set);
  const remove = members.every(member => set.has(member));
  members.forEach(member => (remove ? result.delete(member) : result.add(member)));
  return result;
}

/**
 * Adds to `ns` and `samples`, by id, what lies within some pauses.
 * @param {Track} track
 * @param {Bounds} pauses
 * @param {Float64Array} clock
 * @param {Float64Array} ns
 * @param {Float64Array} [samples]
 */
function sumTrack(track, [low, high], clock, ns, samples) {
  for (let at = 0; at < track.length && track[at] < high; at += 3) {
    const first = Math.max(track[at], low);
    const end = Math.min(track[at + 1], high);
    if (first >= end) continue;
    ns[track[at + 2]] += clock[end] - clock[first];
    if (samples) samples[track[at + 2]] += end - first;
  }
}

/** @param {Profile} profile @param {Filter} filter */
function sumThreads(profile, { pattern, picked, range }) {
  const { clock } = profile.pauses;
  const runs = profile.runs.map(run =>
    range ? /** @type {Bounds} */ (range.map(ns => findPause(profile, run, ns))) : run,
  );
  const sums = {
    threads: matchThreads(profile, pattern).filter(thread => admits(picked, thread)),
    groupNs: new Float64Array(profile.groups.length),
    groupSamples: new Float64Array(profile.groups.length),
    holdingNs: new Float64Array(profile.holdings.length),
    pauses: runs.reduce((sum, [first, end]) => sum + end - first, 0),
    wallNs: Math.max(...runs.map(([first, end]) => clock[end] - clock[first])),
  };
  for (const thread of sums.threads) {
    sumTrack(thread.stays, runs[thread.run], clock, sums.groupNs, sums.groupSamples);
    sumTrack(thread.holdings, runs[thread.run], clock, sums.holdingNs);
  }
  return sums;
}

/** @param {Profile} profile @param {Filter} filter @returns {Totals} */
export function sumProfile(profile, filter) {
  const sums = sumThreads(profile, filter);
  const selected = [...profile.groups.keys()].filter(
    group => sums.groupSamples[group] && admits(filter.classes, sampleOf(profile, group).waitClass),
  );
  const onlyIdle = !selected.some(group => profile.groups[group].ranked);
  const isRanked = (/** @type {number} */ group) =>
    filter.idle || onlyIdle || profile.groups[group].ranked;
  const totals = {
    ...sums,
    ranked: selected.filter(isRanked),
    unranked: selected.filter(group => !isRanked(group)),
    classNs: new Float64Array(profile.classes.length),
    ns: 0,
    samples: 0,
    whole: !narrows(filter) && !filter.idle,
    onlyIdle,
  };
  for (const group of totals.ranked) {
    totals.classNs[sampleOf(profile, group).waitClass] += sums.groupNs[group];
    totals.ns += sums.groupNs[group];
    totals.samples += sums.groupSamples[group];
  }
  return totals;
}

/**
 * Sorts items into heaps by a key. The heaviest heap comes first.
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 * @param {(item: T) => number} weigh
 */
export function heapsOf(items, keyOf, weigh) {
  /** @type {Map<K, {key: K, items: T[], ns: number}>} */
  const heaps = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const heap = heaps.get(key) || { key, items: [], ns: 0 };
    heap.items.push(item);
    heap.ns += weigh(item);
    heaps.set(key, heap);
  }
  return [...heaps.values()].sort((a, b) => b.ns - a.ns);
}
