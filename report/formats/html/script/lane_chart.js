// Paints what some threads did over time, as columns stacked by class.
import { sampleOf } from "./profile.js";
import { admits } from "./totals.js";

const IDLE_OPACITY = 0.55;
const IDLE_LINE_PIXELS = 2;

/**
 * For each group, the layer that it is painted in: its class's, or after all those its class's
 * idle layer; or -1 if its class is filtered out. What is selected is ranked as in the panels.
 * @param {Profile} profile
 * @param {Filter} filter
 * @param {Totals} totals
 */
export function assignLayers(profile, filter, totals) {
  const ranks = profile.groups.map(({ ranked }) => ranked || filter.idle);
  totals.ranked.forEach(group => (ranks[group] = true));
  totals.unranked.forEach(group => (ranks[group] = false));
  return Int8Array.from(ranks, (ranked, group) => {
    const { waitClass } = sampleOf(profile, group);
    if (!admits(filter.classes, waitClass)) return -1;
    return ranked ? waitClass : waitClass + profile.classes.length;
  });
}

/**
 * Nothing on the critical path is idle.
 * @param {Profile} profile
 * @param {Lane} lane
 * @param {Int8Array} layerOf
 */
export function layersIn({ classes }, { track }, layerOf) {
  return track === "path" ? layerOf.map(layer => layer % classes.length) : layerOf;
}

/**
 * By layer, the mean number of threads in each column.
 * @param {Profile} profile
 * @param {Lane} lane
 * @param {Int8Array} layerOf
 * @param {Bounds} view
 * @param {number} columns
 */
export function measureColumns({ pauses, classes }, lane, layerOf, [from, to], columns) {
  // Each holds changes from one column to the next at first, so that a long stay costs no more.
  const layers = Array.from({ length: 2 * classes.length }, () => new Float64Array(columns + 2));
  const scale = columns / (to - from);
  for (const { [lane.track]: stays, tasks } of lane.threads) {
    const heads = (lane.track === "stays" && tasks) || 1;
    for (let at = 0; at < stays.length; at += 3) {
      const left = Math.max((pauses.starts[stays[at]] - from) * scale, 0);
      const right = Math.min((pauses.ends[stays[at + 1] - 1] - from) * scale, columns);
      if (left >= right || layerOf[stays[at + 2]] < 0) continue;
      const changes = layers[layerOf[stays[at + 2]]];
      const first = Math.floor(left);
      const last = Math.floor(right);
      changes[first] += heads * (1 - (left - first));
      changes[first + 1] += heads * (left - first);
      changes[last] -= heads * (1 - (right - last));
      changes[last + 1] -= heads * (right - last);
    }
  }
  for (const layer of layers) {
    for (let column = 1; column < columns; column++) layer[column] += layer[column - 1];
  }
  return layers;
}

/** @param {Float64Array[]} layers @param {number} column */
function sumColumn(layers, column) {
  return layers.reduce((sum, layer) => sum + layer[column], 0);
}

/**
 * The fullest column fills the canvas, and idle time is a thin line. Gives that column's threads.
 * @param {HTMLCanvasElement} canvas as wide as the layers
 * @param {Float64Array[]} layers
 * @param {string[]} colours by class
 */
export function paintColumns(canvas, layers, colours) {
  const nothing = 1e-6;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { width, height } = canvas;
  const ranked = layers.slice(0, colours.length);
  const idle = layers.slice(colours.length);
  const sums = Float64Array.from({ length: width }, (_, column) => sumColumn(ranked, column));
  const peak = sums.reduce((most, sum) => Math.max(most, sum), 0);
  const line = IDLE_LINE_PIXELS * devicePixelRatio;
  const tops = new Float64Array(width);
  colours.forEach((colour, each) => {
    context.fillStyle = colour;
    context.globalAlpha = IDLE_OPACITY;
    for (let x = 0; x < width; x++) {
      const mine = idle[each][x];
      const shows = mine > nothing && sums[x] < nothing && idle.every(other => other[x] <= mine);
      if (shows) context.fillRect(x, height - line, 1, line);
    }
    context.globalAlpha = 1;
    for (let x = 0; x < width; x++) {
      if (ranked[each][x] < nothing) continue;
      // Whole pixels leave no seam between classes.
      const base = Math.round(tops[x]);
      tops[x] += (height * ranked[each][x]) / Math.max(peak, 1);
      context.fillRect(x, height - Math.round(tops[x]), 1, Math.round(tops[x]) - base);
    }
  });
  return peak;
}
