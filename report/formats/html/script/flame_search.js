// Finds frames in the flame graph, and says how much they have or why none is to be seen.
import { formatPercent } from "./format.js";
import { compilePattern } from "./pattern.js";
import { sampleOf, stackOf } from "./profile.js";

/** Other text is not sought in paths, where a folder's name would match every frame. */
const LIKE_SOURCE = /\.\w|:[\d\\[(]/;

export class FlameSearch {
  /** @param {import("./flame_tree.js").FlameTree} tree @param {string} typed */
  constructor(tree, typed) {
    this.tree = tree;
    this.pattern = compilePattern(typed);
    this.seeksSource = LIKE_SOURCE.test(typed);
    /** @type {Map<Step | Frame, boolean>} */
    this.known = new Map();
  }

  /** @param {Frame} frame */
  namesOf({ name, short, place, nameless, file, line }) {
    const sources = this.seeksSource && file ? [place, `${file}:${line}`] : [];
    return [name, nameless ? place : short, ...sources];
  }

  /** @param {Step | Frame} subject */
  matches(subject) {
    let found = this.known.get(subject);
    if (found === undefined) {
      const frame = "key" in subject ? subject.frame : subject;
      const names = frame ? this.namesOf(frame) : [subject.name];
      found = Boolean(this.pattern && names.some(this.pattern));
      this.known.set(subject, found);
    }
    return found;
  }

  /** @param {FlameNode} node */
  marks({ depth, groups }) {
    return depth > 0 && groups.some(group => this.matches(this.tree.pathOf(group)[depth - 1]));
  }

  /** @param {number} group */
  finds(group) {
    return this.tree.pathOf(group).some(step => this.matches(step));
  }

  /**
   * Each stack counts once.
   * @param {FlameNode} node
   */
  sum({ groups }) {
    return groups.reduce((ns, group) => ns + (this.finds(group) ? this.tree.weigh(group) : 0), 0);
  }

  /** @param {Totals} totals */
  explainNone({ ranked, unranked }) {
    const { profile } = this.tree;
    const hasFrame = (/** @type {number} */ group) =>
      stackOf(profile, sampleOf(profile, group)).frames.some(frame => this.matches(frame));
    const has = (/** @type {number} */ group) => this.finds(group) || hasFrame(group);
    if (ranked.some(hasFrame)) return "it is among the runtime frames, which are hidden";
    if (unranked.some(has)) return "it is only in time that is not ranked; see Rank idle time";
    if ([...profile.groups.keys()].some(has)) return "it is only outside the filters";
    if (this.seeksSource && !profile.frames.some(({ file }) => file))
      return "no frame has that name, and none has a source line";
    return `no frame has that name${this.seeksSource ? " or source line" : ""}`;
  }

  /** @param {Totals} totals @param {FlameNode} zoomed @param {boolean} anyMarked */
  describe(totals, zoomed, anyMarked) {
    if (!this.pattern) return "Not a valid regular expression";
    const ns = this.sum(this.tree.root);
    const share = `${formatPercent(ns, totals.ns)} matched`;
    if (!ns) return `${share}: ${this.explainNone(totals)}`;
    const narrow = anyMarked ? "" : ", in boxes too narrow to draw";
    if (!zoomed.depth) return share + narrow;
    const within = this.sum(zoomed);
    return within
      ? `${formatPercent(within, zoomed.ns)} of this zoom matched${narrow}; ` +
          `${formatPercent(ns, totals.ns)} of all`
      : `Nothing in this zoom matched; ${formatPercent(ns, totals.ns)} of all (Esc zooms out)`;
  }
}
