// Reads the embedded profile, and looks things up in it.
import { formatPlural } from "./format.js";
import { unpackPauses, unpackTrack, walkTrack } from "./tracks.js";

/** @param {Data} data @returns {Profile} */
export function loadProfile(data) {
  const pauses = unpackPauses(data.pauses);
  let count = 0;
  const runs = data.pauseCounts.map(each => /** @type {Bounds} */ ([count, (count += each)]));
  const sampled = runs.filter(([first, end]) => first < end);
  /** @type {string[]} */
  const labels = [];
  if (data.threads.some(({ label }) => label !== data.threads[0].label))
    data.threads.forEach(({ pool, label }) => (labels[pool] = label));
  return {
    ...data,
    labels,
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
      path: unpackTrack(thread.path),
      held: unpackTrack(thread.held),
      awaited: unpackTrack(thread.awaited),
      wakes: unpackTrack(thread.wakes),
      cpu: unpackTrack(thread.cpu),
    })),
  };
}

/**
 * Whether it is one thread, with an id that the kernel gave.
 * @param {Thread} thread
 */
export function isKernels({ isStandIn, tasks }) {
  return !isStandIn && !tasks;
}

/**
 * Threads and goroutines, as the listing counts them. After exec a thread has two lanes and one id.
 * Goroutines change seats, so their number is an average.
 * @param {Profile} profile
 * @param {Thread[]} threads
 */
export function countHeads({ runs, pauses: { clock } }, threads) {
  let tasks = 0;
  for (const seat of threads.filter(thread => thread.tasks)) {
    const [first, end] = runs[seat.run];
    walkTrack(seat.stays, [first, end], clock, (_, ns) => {
      tasks += (seat.tasks * ns) / (clock[end] - clock[first]);
    });
  }
  const ids = new Set(threads.filter(isKernels).map(({ run, tid }) => `${run} ${tid}`));
  return [ids.size, Math.round(tasks)];
}

/** @param {Profile} profile @param {Thread[]} threads */
export function nameHeadcount(profile, threads) {
  const [real, tasks] = countHeads(profile, threads);
  return [
    ...(real || !tasks ? [formatPlural(real, "thread")] : []),
    ...(tasks ? [formatPlural(tasks, "goroutine")] : []),
  ].join(", ");
}

/** @param {Thread} thread */
export function nameThread(thread) {
  return isKernels(thread) ? `${thread.title} (${thread.tid})` : thread.title;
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
 * A sample's frames, innermost first, and the depth of its site. A nameless site has the address
 * that its row shows.
 * @param {Profile} profile
 * @param {Sample} sample
 */
export function stackOf(profile, { stack, siteStack, address }) {
  const frames = framesOf(profile, stack);
  const own = frames.length - framesOf(profile, siteStack).length;
  if (address) frames[own] = { ...frames[own], name: address, short: address, place: address };
  return { frames, own };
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
    const alike = threads.every(thread => thread.title === threads[0].title);
    return { name: (alike ? threads[0].title : profile.pools[pool]) || "?", threads };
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
