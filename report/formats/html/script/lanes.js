// The timeline's lanes: which there are, and in what order.
import { formatCount } from "./format.js";
import { countHeads, isKernels, listPools } from "./profile.js";

/** Of the busiest job's time: less is not worth a place among the first lanes. */
const LEAST_JOB_SHARE = 0.02;

/** @param {Profile} profile @param {Thread} thread */
function rankedTime({ groups, pauses: { clock } }, { stays }) {
  let ns = 0;
  for (let at = 0; at < stays.length; at += 3) {
    if (groups[stays[at + 2]].ranked) ns += clock[stays[at + 1]] - clock[stays[at]];
  }
  return ns;
}

/**
 * The busiest pool comes first, and within a pool the threads that did anything. But a launch's
 * jobs stand in the order of their starts, with the slight ones after the rest.
 * @param {Profile} profile
 */
export function orderPools(profile) {
  const busy = new Map(profile.threads.map(thread => [thread, rankedTime(profile, thread)]));
  const pools = listPools(profile)
    .map(({ name, threads }) => ({
      name,
      threads: threads.sort((a, b) => Number(!busy.get(a)) - Number(!busy.get(b))),
      start: threads.reduce((first, { stays }) => Math.min(first, stays[0] || 0), Infinity),
      ns: threads.reduce((sum, thread) => sum + Number(busy.get(thread)), 0),
    }))
    .sort((a, b) => b.ns - a.ns);
  if (!profile.labels.length || !profile.threads.some(({ path }) => path.length)) return pools;
  const jobs = pools.filter(({ ns }) => ns >= LEAST_JOB_SHARE * pools[0].ns);
  return [jobs, pools.slice(jobs.length)].flatMap(some => some.sort((a, b) => a.start - b.start));
}

/**
 * @param {Profile} profile
 * @param {{name: string, threads: Thread[]}[]} pools
 * @param {Set<Thread>} wanted
 * @param {boolean} byThread
 * @returns {Lane[]}
 */
export function listLanes(profile, pools, wanted, byThread) {
  return pools.flatMap(pool => {
    const threads = pool.threads.filter(thread => wanted.has(thread));
    const [real, tasks] = countHeads(profile, threads);
    const count = formatCount(tasks ? real + tasks : threads.length);
    // A seat is no goroutine in particular, so its lane would tell nothing.
    return (byThread && !threads.some(thread => thread.tasks)) || threads.length < 2
      ? threads.map(thread => ({
          name: thread.title || "?",
          detail: isKernels(thread) ? String(thread.tid) : "",
          track: "stays",
          threads: [thread],
        }))
      : [{ name: pool.name, detail: `× ${count}`, track: "stays", threads }];
  });
}
