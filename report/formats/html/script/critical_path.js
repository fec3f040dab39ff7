// Names the stretches of a launch's critical path, and marks them in the lanes.
import { element } from "./dom.js";
import { positionOf } from "./time_axis.js";

const LEAST_NAME_PIXELS = 30;

/**
 * The stretches, in percent of the view, in which the path stays in some threads. Those less than a
 * pixel apart are one.
 * @param {Profile} profile
 * @param {Thread[]} threads
 * @param {Bounds} view
 * @param {number} pixels
 */
function findStretches({ pauses }, threads, view, pixels) {
  /** @type {Bounds[]} */
  const stays = [];
  for (const { path } of threads) {
    for (let at = 0; at < path.length; at += 3) {
      const [from, to] = [pauses.starts[path[at]], pauses.ends[path[at + 1] - 1]];
      stays.push([Math.max(positionOf(view, from), 0), Math.min(positionOf(view, to), 100)]);
    }
  }
  /** @type {Bounds[]} */
  const stretches = [];
  for (const stay of stays.filter(([left, right]) => left < right).sort((a, b) => a[0] - b[0])) {
    const last = stretches[stretches.length - 1];
    if (last && stay[0] - last[1] < 100 / pixels) last[1] = Math.max(last[1], stay[1]);
    else stretches.push(stay);
  }
  return stretches;
}

/**
 * @param {Profile} profile
 * @param {{name: string, threads: Thread[]}[]} pools
 * @param {Bounds} view
 * @param {number} pixels
 */
export function nameStretches(profile, pools, view, pixels) {
  return pools.flatMap(({ name, threads }) =>
    findStretches(profile, threads, view, pixels)
      .filter(([left, right]) => ((right - left) * pixels) / 100 >= LEAST_NAME_PIXELS)
      .map(([left, right]) => {
        const label = element("span", "", name);
        label.style.cssText = `left: ${left}%; width: ${right - left}%`;
        return label;
      }),
  );
}

/**
 * Draws a line along the top of a lane, wherever the path runs through it.
 * @param {Profile} profile
 * @param {Lane} lane
 * @param {Bounds} view
 * @param {HTMLCanvasElement} canvas
 */
export function markStretches(profile, lane, view, canvas) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const scale = canvas.width / 100;
  context.fillStyle = getComputedStyle(canvas).color;
  for (const [left, right] of findStretches(profile, lane.threads, view, canvas.width))
    context.fillRect(left * scale, 0, (right - left) * scale, 3 * devicePixelRatio);
}
