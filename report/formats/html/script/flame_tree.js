// The tree behind the flame graph. A node's children are worked out only when it is drawn.
import { isNotable, listPools, sampleOf, stackOf } from "./profile.js";
import { describeSource } from "./site_stack.js";
import { sumBy } from "./totals.js";

/** @param {string} name @param {string} detail @returns {Step} */
function markStep(name, detail) {
  return { key: `${name}\n${detail}`, label: name, name, detail, isMark: true, frame: null };
}

/** @param {Frame} frame @param {boolean} lines @returns {Step} */
function frameStep(frame, lines) {
  const label = lines ? frame.place : frame.short;
  const detail = describeSource({ ...frame, inlined: false, inferred: false }, lines);
  // A native function's lines may be in several files, as with macros.
  return {
    key: [frame.name, label, frame.language ? frame.file : frame.module].join("\n"),
    label,
    name: frame.nameless ? label : frame.name,
    detail,
    isMark: false,
    frame,
  };
}

/**
 * Gives each group's path from the root: its pool, frames, and class; or the reverse.
 * @param {Profile} profile
 * @param {FlameOptions} options
 * @returns {(group: number) => Step[]}
 */
export function createPaths(profile, { inverted, lines, runtime }) {
  const pools = listPools(profile).map(({ name }) => markStep(name, "threads of this name"));
  const steps = new Map(profile.frames.map(frame => [frame, frameStep(frame, lines)]));
  /** @type {Step[][]} */
  const paths = new Array(profile.groups.length);
  return group => {
    if (paths[group]) return paths[group];
    const sample = sampleOf(profile, group);
    const { name } = profile.classes[sample.waitClass];
    const { frames, own } = stackOf(profile, sample);
    const path = [
      markStep(`[${name}] ${name === "running" ? "" : sample.object}`.trim(), ""),
      ...frames
        .filter((_, depth) => runtime || isNotable(frames, depth) || depth === own)
        .map(frame => steps.get(frame) || frameStep(frame, lines)),
      ...(sample.cut ? [markStep(frames.length ? "[cut]" : "[no stack]", sample.cut)] : []),
      pools[profile.groups[group].pool],
    ];
    return (paths[group] = inverted ? path : path.reverse());
  };
}

export class FlameTree {
  /** @param {Profile} profile @param {Totals} totals @param {(group: number) => Step[]} pathOf */
  constructor(profile, totals, pathOf) {
    this.profile = profile;
    this.pathOf = pathOf;
    this.weigh = (/** @type {number} */ group) => totals.groupNs[group];
    this.root = this.createNode(markStep("all", ""), null, totals.ranked);
  }

  /**
   * @param {Step} step
   * @param {FlameNode | null} parent
   * @param {number[]} groups
   * @returns {FlameNode}
   */
  createNode(step, parent, groups) {
    const classNs = this.profile.classes.map(() => 0);
    for (const group of groups)
      classNs[sampleOf(this.profile, group).waitClass] += this.weigh(group);
    const ns = classNs.reduce((sum, each) => sum + each);
    return { step, parent, depth: parent ? parent.depth + 1 : 0, groups, ns, classNs };
  }

  /**
   * Widest first.
   * @param {FlameNode} node
   * @param {number} leastNs
   */
  childrenOf(node, leastNs) {
    const stepOf = (/** @type {number} */ group) => this.pathOf(group)[node.depth];
    return sumBy(node.groups.filter(stepOf), group => stepOf(group).key, this.weigh)
      .filter(({ ns }) => ns >= leastNs)
      .map(({ items }) => this.createNode(stepOf(items[0]), node, items));
  }

  /**
   * The node that a zoom leads to, as far as its steps exist.
   * @param {State["zoom"]} zoom
   */
  follow(zoom) {
    let node = this.root;
    for (const { key } of zoom ? this.pathOf(zoom[0]).slice(0, zoom[1]) : []) {
      const child = this.childrenOf(node, 0).find(({ step }) => step.key === key);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

/**
 * From the root to the node.
 * @param {FlameNode} node
 */
export function lineageOf(node) {
  const nodes = [];
  for (let at = /** @type {FlameNode | null} */ (node); at; at = at.parent) nodes.push(at);
  return nodes.reverse();
}

/**
 * As text, with the innermost frame first.
 * @param {FlameNode} node
 * @param {boolean} inverted
 */
export function spellLineage(node, inverted) {
  const lines = lineageOf(node)
    .slice(1)
    .map(({ step }) => `${step.frame ? `${step.name} ${step.detail}`.trim() : step.name}\n`);
  return (inverted ? lines : lines.reverse()).join("");
}
