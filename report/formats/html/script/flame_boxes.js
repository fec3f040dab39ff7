// Lays out a flame graph's nodes as buttons, and moves between them.
import { classColour, element } from "./dom.js";
import { formatPercent } from "./format.js";
import { lineageOf } from "./flame_tree.js";

const LEAST_BOX_PIXELS = 2;
const LEAST_LABEL_PIXELS = 24;

/**
 * @typedef {{node: FlameNode, left: number, width: number, button: HTMLElement}} Box left and width
 * are shares of the graph's
 */

/**
 * Stripes as wide as each class's share, the largest first, as its children are.
 * @param {Profile} profile
 * @param {FlameNode} node
 */
function boxFill(profile, node) {
  let end = 0;
  const stripes = [...node.classNs.keys()]
    .filter(each => node.classNs[each])
    .sort((a, b) => node.classNs[b] - node.classNs[a])
    .map(each => {
      end += (100 * node.classNs[each]) / node.ns;
      return `color-mix(in srgb, ${classColour(profile, each)} var(--tint), var(--card)) 0 ${end}%`;
    });
  return `linear-gradient(to right, ${stripes.join()})`;
}

/**
 * The zoomed node's ancestors, itself, and its descendants: row by row, from the left.
 * @param {import("./flame_tree.js").FlameTree} tree
 * @param {FlameNode} zoomed
 * @param {number} pixels
 */
export function layOutBoxes(tree, zoomed, pixels) {
  /** @type {Box[]} */
  const boxes = lineageOf(zoomed).map(node => ({
    node,
    left: 0,
    width: 1,
    button: element("button", ""),
  }));
  for (let next = zoomed.depth; next < boxes.length; next++) {
    let { left } = boxes[next];
    for (const node of tree.childrenOf(boxes[next].node, (zoomed.ns * LEAST_BOX_PIXELS) / pixels)) {
      boxes.push({ node, left, width: node.ns / zoomed.ns, button: element("button", "") });
      left += node.ns / zoomed.ns;
    }
  }
  return boxes;
}

/** @param {Profile} profile @param {Box} box @param {number} pixels @param {number} wholeNs */
export function drawBox(profile, { node, left, width, button }, pixels, wholeNs) {
  if (width * pixels >= LEAST_LABEL_PIXELS) button.textContent = node.step.label;
  button.setAttribute("aria-label", `${node.step.label}, ${formatPercent(node.ns, wholeNs)}`);
  button.classList.toggle("mark", node.step.isMark);
  const { frame } = node.step;
  if (frame && frame.language) {
    button.dataset.language = frame.language;
    const showsFile = frame.file && node.step.label === frame.short;
    button.dataset.file = showsFile ? `${frame.file}`.replace(/.*\//, "") : "";
  }
  button.tabIndex = -1;
  button.style.cssText =
    `left: ${100 * left}%; width: ${100 * width}%; ` +
    `top: calc(${node.depth} * var(--box-height)); --fill: ${boxFill(profile, node)}`;
}

/**
 * The box that an arrow key leads to, if any.
 * @param {Box[]} boxes
 * @param {Box} from
 * @param {string} key
 */
export function findNeighbour(boxes, from, key) {
  if (key === "ArrowUp") return boxes.find(({ node }) => node === from.node.parent);
  if (key === "ArrowDown") return boxes.find(({ node }) => node.parent === from.node);
  const beside = boxes[boxes.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
  return beside && beside.node.depth === from.node.depth ? beside : undefined;
}
