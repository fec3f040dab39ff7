// Judges idleness within a filter, as report/analysis/idle.c and selection.c do for the listing.
import { NS_PER_SECOND } from "./format.js";
import { sampleOf } from "./profile.js";
import { walkTrack } from "./tracks.js";

/** As in idle.h. */
const IdleTest = { NEVER: 0, AS_JOIN: 1, BY_RULE: 2, IF_STILL: 3, IF_TICKING: 4 };

/** @param {Profile} profile @param {Thread} thread @param {Bounds} range */
function measureThread({ idleRule: rule, pauses: { clock } }, thread, range) {
  let [seenNs, samples, wakes, cpuNs] = [0, 0, 0, 0];
  walkTrack(thread.wakes, range, clock, (woke, ns, pauses) => {
    seenNs += ns;
    samples += pauses;
    wakes += woke * pauses;
  });
  walkTrack(thread.cpu, range, clock, (us, _, pauses) => (cpuNs += 1000 * us * pauses));
  /** @type {Map<number, number>} by group: for how long something waited on it */
  const neededNs = new Map();
  walkTrack(thread.awaited, range, clock, (group, ns) =>
    neededNs.set(group, ns + (neededNs.get(group) || 0)),
  );
  walkTrack(thread.held, range, clock, group => neededNs.set(group, Infinity));
  const settled =
    thread.tasks > 1 || seenNs >= Math.min((clock[range[1]] - clock[range[0]]) / 2, rule.settledNs);
  /** @param {boolean} mayTick */
  const hardlyRan = mayTick => {
    const ticks = mayTick && cpuNs <= rule.tickingCpuShare * seenNs;
    const allowed = (ticks ? rule.ticksPerSecond : rule.wakesPerSecond) * (seenNs / NS_PER_SECOND);
    return settled && wakes <= thread.firstWakes + allowed && 2 * wakes < samples;
  };
  return { neededNs, hardlyRan, wholeNs: seenNs * (thread.tasks || 1) };
}

/** @param {Profile} profile @param {Filter} filter @param {Sums} sums @param {number[]} selected */
export function rankGroups(profile, filter, { groupNs, runs, wallNs }, selected) {
  const rule = profile.idleRule;
  const measured = profile.threads.map(thread => measureThread(profile, thread, runs[thread.run]));
  /** @param {number} group */
  const isActive = group => {
    const { idleTest, thread } = profile.groups[group];
    if (thread < 0) return idleTest === IdleTest.NEVER;
    const { neededNs, hardlyRan, wholeNs } = measured[thread];
    if ((neededNs.get(group) || 0) > rule.mostAwaited * groupNs[group]) return true;
    const isLong = groupNs[group] >= rule.leastTicking * wholeNs;
    return idleTest !== IdleTest.BY_RULE && !hardlyRan(idleTest === IdleTest.IF_TICKING && isLong);
  };
  const work = selected.filter(id => isActive(id) && !sampleOf(profile, id).isTimerOrEvent);
  const noWork = work.reduce((ns, group) => ns + groupNs[group], 0) <= rule.leastActive * wallNs;
  const joins =
    rule.ranksJoins || [...filter.classes].some(each => profile.classes[each].name === "join");
  /** @param {number} group */
  const isParked = group =>
    profile.groups[group].idleTest === IdleTest.BY_RULE && sampleOf(profile, group).isParking;
  /** @param {number} group */
  const counts = group =>
    profile.groups[group].idleTest === IdleTest.AS_JOIN
      ? joins
      : (noWork && !isParked(group)) || isActive(group);
  const ranksAll = filter.idle || rule.ranksAll || !selected.some(counts);
  return {
    isRanked: (/** @type {number} */ group) => ranksAll || counts(group),
    isIdle: (/** @type {number} */ group) => profile.groups[group].thread >= 0 && !isActive(group),
    onlyIdle: noWork && selected.some(id => profile.groups[id].thread >= 0 && !isActive(id)),
  };
}
