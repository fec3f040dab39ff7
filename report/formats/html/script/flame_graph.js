// The flame graph: its zoom, search and options.
import { element, fill, find, findInput, makeTabStop } from "./dom.js";
import { drawBox, findNeighbour, layOutBoxes } from "./flame_boxes.js";
import { FlameTree, createPaths, lineageOf } from "./flame_tree.js";
import { formatDuration, formatPercent, formatThreads } from "./format.js";
import { compilePattern } from "./pattern.js";
import { describeMix, hideTooltip, showTooltip } from "./tooltip.js";

/** @returns {FlameOptions} */
function readFlameOptions() {
  const [inverted, lines, runtime] = ["#inverted", "#lines", "#runtime"].map(
    id => findInput(id).checked,
  );
  return { inverted, lines, runtime };
}

export class FlameGraph {
  /** @param {Profile} profile @param {Totals} totals */
  constructor(profile, totals) {
    this.profile = profile;
    this.totals = totals;
    this.area = find("#boxes");
    this.field = findInput("#search");
    this.pathOf = createPaths(profile, readFlameOptions());
    this.tree = new FlameTree(profile, totals, this.pathOf);
    /**
     * The keys of the steps to the zoomed node, so that a zoom outlives a change of filter.
     * @type {string[]}
     */
    this.zoom = [];
    /** @type {import("./flame_boxes.js").Box[]} */
    this.boxes = [];
    this.listenToControls();
    this.listenToBoxes();
  }

  listenToControls() {
    document.querySelectorAll("#flame [type=checkbox]").forEach(option =>
      option.addEventListener("change", () => {
        this.pathOf = createPaths(this.profile, readFlameOptions());
        this.zoom = [];
        this.show(this.totals);
      }),
    );
    this.field.addEventListener("input", () => this.markMatches());
    document.addEventListener("keydown", event => {
      const { target } = event;
      if (event.key !== "/" || (target instanceof HTMLInputElement && target.type !== "checkbox"))
        return;
      event.preventDefault();
      this.field.focus();
    });
  }

  listenToBoxes() {
    /**
     * @template {keyof HTMLElementEventMap} Type
     * @param {Type} type
     * @param {(box: import("./flame_boxes.js").Box, event: HTMLElementEventMap[Type]) => void} act
     */
    const on = (type, act) =>
      this.area.addEventListener(type, event => {
        const box = this.boxes.find(({ button }) => button === event.target);
        if (box) act(box, event);
      });
    on("click", ({ node }) => this.zoomTo(node));
    on("pointermove", ({ node }, event) =>
      showTooltip(this.describe(node), event.clientX, event.clientY),
    );
    on("pointerout", hideTooltip);
    on("focusout", hideTooltip);
    on("focusin", ({ node, button }) => {
      makeTabStop(this.area, button);
      const { left, bottom } = button.getBoundingClientRect();
      if (button.matches(":focus-visible")) showTooltip(this.describe(node), left, bottom);
    });
    on("keydown", (box, event) => {
      if (event.key === "Escape") this.zoomTo(this.boxes[0].node);
      if (!event.key.startsWith("Arrow")) return;
      event.preventDefault();
      (findNeighbour(this.boxes, box, event.key) || box).button.focus();
    });
  }

  /** @param {FlameNode} node */
  describe({ step, ns, classNs }) {
    const { totals } = this;
    const amounts =
      `${formatPercent(ns, totals.ns)} of all · ${formatThreads(ns / totals.wallNs)} threads · ` +
      `${formatDuration(ns)} of thread time`;
    return [
      element("div", "where", step.name),
      element("div", "hint", step.detail),
      element("div", "", amounts),
      describeMix(this.profile, classNs, part => formatPercent(part, ns)),
    ];
  }

  /** @param {FlameNode} node */
  zoomTo(node) {
    this.zoom = lineageOf(node)
      .slice(1)
      .map(({ step }) => step.key);
    this.draw();
    this.boxes[node.depth].button.focus({ preventScroll: true });
  }

  /** @param {string} name */
  search(name) {
    this.field.value = name;
    this.markMatches();
    this.field.focus({ preventScroll: true });
    find("#flame").scrollIntoView();
  }

  markMatches() {
    const searching = Boolean(this.field.value.trim());
    const pattern = compilePattern(this.field.value);
    /** @type {Map<Step, boolean>} */
    const known = new Map();
    const matches = (/** @type {Step} */ step) => {
      if (!known.has(step))
        known.set(step, Boolean(pattern && (pattern(step.name) || pattern(step.label))));
      return Boolean(known.get(step));
    };
    this.area.classList.toggle("searching", searching);
    this.boxes.forEach(({ node, button }) =>
      button.classList.toggle("match", searching && node.depth > 0 && matches(node.step)),
    );
    this.field.setAttribute("aria-invalid", String(!pattern));
    find("#matched").textContent = !searching
      ? ""
      : pattern
        ? `${formatPercent(this.tree.sumMatches(matches), this.totals.ns)} matched`
        : "Not a valid regular expression";
  }

  draw() {
    const pixels = this.area.clientWidth;
    const zoomed = this.tree.follow(this.zoom);
    this.boxes = zoomed.ns ? layOutBoxes(this.tree, zoomed, pixels) : [];
    for (const box of this.boxes) {
      drawBox(this.profile, box, pixels, this.totals.ns);
      box.button.classList.toggle("outer", box.node.depth < Math.max(zoomed.depth, 1));
      if (box.node === zoomed) box.button.tabIndex = 0;
    }
    const rows = this.boxes.length && this.boxes[this.boxes.length - 1].node.depth + 1;
    this.area.style.height = `calc(${rows} * var(--box-height))`;
    fill(
      this.area,
      this.boxes.map(({ button }) => button),
    );
    this.markMatches();
    hideTooltip();
  }

  /** @param {Totals} totals */
  show(totals) {
    this.totals = totals;
    this.tree = new FlameTree(this.profile, totals, this.pathOf);
    this.draw();
  }
}
