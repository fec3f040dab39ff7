// Sums the part of the timeline that a filter selects.
import { rankGroups } from "./idle.js";
import { matchThreads } from "./pattern.js";
import { findPause, sampleOf } from "./profile.js";
import { addThread } from "./weights.js";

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
    runs,
    pauses: runs.reduce((sum, [first, end]) => sum + end - first, 0),
    wallNs: Math.max(...runs.map(([first, end]) => clock[end] - clock[first])),
  };
  for (const thread of sums.threads) addThread(profile, thread, runs[thread.run], sums);
  return sums;
}

/** @param {Profile} profile @param {Filter} filter @returns {Totals} */
export function sumProfile(profile, filter) {
  const sums = sumThreads(profile, filter);
  const selected = [...profile.groups.keys()].filter(
    group => sums.groupNs[group] && admits(filter.classes, sampleOf(profile, group).waitClass),
  );
  const { isRanked, isIdle, onlyIdle } = narrows(filter)
    ? rankGroups(profile, filter, sums, selected)
    : {
        isRanked: (/** @type {number} */ group) => filter.idle || profile.groups[group].ranked,
        isIdle: () => false,
        onlyIdle: false,
      };
  const totals = {
    ...sums,
    ranked: selected.filter(isRanked),
    unranked: selected.filter(group => !isRanked(group)),
    classNs: new Float64Array(profile.classes.length),
    ns: 0,
    samples: 0,
    whole: !narrows(filter) && !filter.idle,
    isIdle,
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
 * Sums items by a key. The largest sum comes first.
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 * @param {(item: T) => number} weigh
 */
export function sumBy(items, keyOf, weigh) {
  /** @type {Map<K, {key: K, items: T[], ns: number}>} */
  const sums = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const sum = sums.get(key) || { key, items: [], ns: 0 };
    sum.items.push(item);
    sum.ns += weigh(item);
    sums.set(key, sum);
  }
  return [...sums.values()].sort((a, b) => b.ns - a.ns);
}
