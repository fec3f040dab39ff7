// The tree behind the flame graph. A node's children are worked out only when it is drawn.
import { framesOf, isNotable, listPools, sampleOf } from "./profile.js";
import { describeSource } from "./site_details.js";
import { sumBy } from "./totals.js";

/** @param {string} name @param {string} detail @returns {Step} */
function markStep(name, detail) {
  return { key: `${name}\n${detail}`, label: name, name, detail, isMark: true };
}

/** @param {Frame} frame @param {boolean} lines @returns {Step} */
function frameStep(frame, lines) {
  const label = lines ? frame.place : frame.short;
  const detail = describeSource({ ...frame, inlined: false, inferred: false }, lines);
  // A function's lines may be in several files, as with macros.
  return {
    key: [frame.name, label, frame.module].join("\n"),
    label,
    name: frame.name,
    detail,
    isMark: false,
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
    const frames = framesOf(profile, sample.stack);
    const own = frames.length - framesOf(profile, sample.siteStack).length;
    const path = [
      markStep(`[${name}] ${name === "running" ? "" : sample.object}`.trim(), ""),
      ...frames
        .filter((_, depth) => runtime || isNotable(frames, depth) || depth === own)
        .map(frame => /** @type {Step} */ (steps.get(frame))),
      ...(sample.cut ? [markStep("[cut]", sample.cut)] : []),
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
   * The node that steps lead to, as far as they exist.
   * @param {string[]} keys
   */
  follow(keys) {
    let node = this.root;
    for (const key of keys) {
      const child = this.childrenOf(node, 0).find(({ step }) => step.key === key);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /**
   * The time in stacks with a matching step, each counted once.
   * @param {(step: Step) => boolean} matches
   */
  sumMatches(matches) {
    return this.root.groups
      .filter(group => this.pathOf(group).some(matches))
      .reduce((sum, group) => sum + this.weigh(group), 0);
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
