// Reads the embedded profile, and looks things up in it.
import { unpackPauses, unpackTrack } from "./tracks.js";

/** @param {Data} data @returns {Profile} */
export function loadProfile(data) {
  const pauses = unpackPauses(data.pauses);
  let count = 0;
  const runs = data.pauseCounts.map(each => /** @type {Bounds} */ ([count, (count += each)]));
  const sampled = runs.filter(([first, end]) => first < end);
  return {
    ...data,
    pauses,
    runs,
    extent: [
      Math.min(...sampled.map(([first]) => pauses.starts[first])),
      Math.max(...sampled.map(([, end]) => pauses.ends[end - 1])),
    ],
    threads: data.threads.map(thread => ({
      ...thread,
      stays: unpackTrack(thread.stays),
      holdings: unpackTrack(thread.holdings),
      weights: unpackTrack(thread.weights),
      unseen: unpackTrack(thread.unseen),
      presence: unpackTrack(thread.presence),
      held: unpackTrack(thread.held),
      awaited: unpackTrack(thread.awaited),
      wakes: unpackTrack(thread.wakes),
      cpu: unpackTrack(thread.cpu),
    })),
  };
}

/** @param {Profile} profile @param {number} group */
export function sampleOf(profile, group) {
  return profile.samples[profile.groups[group].sample];
}

/**
 * Innermost first.
 * @param {Profile} profile
 * @param {number} stack
 */
export function framesOf(profile, stack) {
  const frames = [];
  for (let at = stack; at >= 0; at = profile.stacks[at][1]) {
    frames.push(profile.frames[profile.stacks[at][0]]);
  }
  return frames;
}

/**
 * Whether a brief stack shows this frame: it is the program's own, a signal's, or the call of the
 * runtime that a signal interrupted.
 * @param {Frame[]} frames innermost first
 * @param {number} depth
 */
export function isNotable(frames, depth) {
  const isSignal = (/** @type {Frame} */ frame) => frame.name === "[signal handler called]";
  if (!frames[depth].runtime || isSignal(frames[depth])) return true;
  const caller = frames[depth + 1];
  if (!caller || (caller.runtime && !isSignal(caller))) return false;
  while (depth > 0 && frames[depth].runtime && !isSignal(frames[depth])) depth--;
  return isSignal(frames[depth]);
}

/**
 * By pool. One whose threads all have the same name goes by that.
 * @param {Profile} profile
 */
export function listPools(profile) {
  const members = profile.pools.map(() => /** @type {Thread[]} */ ([]));
  profile.threads.forEach(thread => members[thread.pool].push(thread));
  return members.map((threads, pool) => {
    const alike = threads.every(thread => thread.name === threads[0].name);
    return { name: (alike ? threads[0].name : profile.pools[pool]) || "?", threads };
  });
}

/**
 * The first of a run's pauses whose middle is not before a time, as --from and --to count.
 * @param {Profile} profile
 * @param {Bounds} run
 * @param {number} ns
 */
export function findPause({ pauses }, [low, high], ns) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (pauses.starts[middle] + pauses.ends[middle] < 2 * ns) low = middle + 1;
    else high = middle;
  }
  return low;
}
