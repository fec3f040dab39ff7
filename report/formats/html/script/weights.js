// Sums a thread's time with the weights that profile/weights.c gave its pauses.
import { walkTrack } from "./tracks.js";

/**
 * Like walkTrack, and also gives what the weights add to each stretch.
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {Track} track
 * @param {Bounds} range
 * @param {(id: number, ns: number, gainNs: number, pauses: number) => void} visit
 */
function walkGains({ pauses: { clock }, weightOne }, { weights }, track, range, visit) {
  let next = 0;
  walkTrack(track, range, clock, (id, ns, pauses, first) => {
    let gainNs = 0;
    while (next < weights.length && weights[next + 1] <= first) next += 3;
    for (let at = next; at < weights.length && weights[at] < first + pauses; at += 3) {
      const [from, to] = [Math.max(weights[at], first), Math.min(weights[at + 1], first + pauses)];
      gainNs += (weights[at + 2] / weightOne - 1) * (clock[to] - clock[from]);
    }
    visit(id, ns, gainNs, pauses);
  });
}

/**
 * Where the range cuts a stratum, the thread's time is scaled to add up again.
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {Bounds} range
 * @param {Sums} sums
 */
export function addThread(profile, thread, range, { groupNs, groupSamples, holdingNs }) {
  let [seenNs, netNs] = [0, 0];
  walkGains(profile, thread, thread.presence, range, (isLent, ns, gainNs) => {
    seenNs += ns;
    netNs += isLent ? 0 : gainNs;
  });
  const heads = thread.tasks || 1;
  const scale = (heads * seenNs) / (seenNs + netNs);
  walkGains(profile, thread, thread.stays, range, (group, ns, gainNs, pauses) => {
    groupNs[group] += scale * (ns + gainNs);
    groupSamples[group] += heads * pauses;
  });
  walkGains(profile, thread, thread.unseen, range, (group, _, gainNs) => {
    groupNs[group] -= scale * gainNs;
  });
  walkGains(profile, thread, thread.holdings, range, (id, ns, gainNs) => {
    holdingNs[id] += scale * (ns + gainNs);
  });
}
