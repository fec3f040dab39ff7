// The flame graph: its zoom, search and options.
import { copyButton } from "./clipboard.js";
import { element, fill, find, findInput, makeTabStop } from "./dom.js";
import { drawBox, findNeighbour, layOutBoxes } from "./flame_boxes.js";
import { FlameSearch } from "./flame_search.js";
import { FlameTree, createPaths, spellLineage } from "./flame_tree.js";
import { formatDuration, formatPercent, formatThreads } from "./format.js";
import { watchInputs } from "./memo.js";
import { describeMix, hideTooltip, showTooltip } from "./tooltip.js";

/** @type {(keyof FlameOptions)[]} also their switches' ids */
const FLAME_OPTIONS = ["inverted", "lines", "runtime"];

export class FlameGraph {
  /** @param {Profile} profile @param {Change} change */
  constructor(profile, change) {
    this.profile = profile;
    this.change = change;
    this.area = find("#boxes");
    this.field = findInput("#search");
    this.changed = {
      paths: watchInputs(),
      tree: watchInputs(),
      boxes: watchInputs(),
      marks: watchInputs(),
    };
    // show() sets these four.
    /** @type {(group: number) => Step[]} */
    this.pathOf;
    /** @type {Totals} */
    this.totals;
    /** @type {FlameTree} */
    this.tree;
    /** @type {FlameNode} */
    this.zoomed;
    /** @type {import("./flame_boxes.js").Box[]} */
    this.boxes = [];
    this.copy = copyButton("Copy the zoomed stack", () =>
      spellLineage(this.zoomed, findInput("#inverted").checked),
    );
    find("#flame").append(this.copy);
    this.listenToControls();
    this.listenToBoxes();
  }

  listenToControls() {
    for (const name of FLAME_OPTIONS) {
      const option = findInput(`#${name}`);
      option.addEventListener("change", () => this.change({ [name]: option.checked, zoom: null }));
    }
    this.field.addEventListener("input", () => this.change({ search: this.field.value }, "typing"));
    document.addEventListener("keydown", event => {
      const { target, key } = event;
      const inField = target instanceof HTMLInputElement && target.type !== "checkbox";
      if (key === "/" && !inField) this.field.focus();
      else if (key === "Escape" && this.zoomed.depth && (!inField || target === this.field))
        this.change({ zoom: null });
      else return;
      event.preventDefault();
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
    on("click", ({ node: { groups, depth } }) =>
      this.change({ zoom: depth ? [groups[0], depth] : null }),
    );
    on("pointermove", ({ node }, event) =>
      showTooltip(this.describe(node), event.clientX, event.clientY),
    );
    on("pointerout", hideTooltip);
    on("focusout", hideTooltip);
    on("focusin", ({ button }) => makeTabStop(this.area, button));
    // By then the box has the focus, and has scrolled into view.
    on("keyup", box => this.tell(box));
    on("keydown", (box, event) => {
      if (!event.key.startsWith("Arrow") || event.altKey) return;
      event.preventDefault();
      const next = findNeighbour(this.boxes, box, event.key) || box;
      next.button.focus();
      this.tell(next);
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

  /** @param {import("./flame_boxes.js").Box} box */
  tell({ node, button }) {
    const { left, bottom } = button.getBoundingClientRect();
    showTooltip(this.describe(node), left, bottom);
  }

  /** @param {string} typed */
  markMatches(typed) {
    const search = typed.trim() ? new FlameSearch(this.tree, typed) : null;
    const marked = this.boxes.filter(({ node, button }) =>
      button.classList.toggle("match", Boolean(search && search.marks(node))),
    );
    this.area.classList.toggle("searching", Boolean(search));
    this.field.setAttribute("aria-invalid", String(Boolean(search && !search.pattern)));
    find("#matched").textContent =
      search && search.describe(this.totals, this.zoomed, marked.length > 0);
  }

  /** @param {number} pixels */
  draw(pixels) {
    const { zoomed } = this;
    this.copy.hidden = !zoomed.depth;
    const hadFocus = this.area.contains(document.activeElement);
    const byKeys = this.area.querySelector(":focus-visible");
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
    if (!hadFocus || !rows) return;
    this.boxes[zoomed.depth].button.focus({ preventScroll: true });
    if (byKeys) this.tell(this.boxes[zoomed.depth]);
    else hideTooltip();
  }

  /** @type {View} */
  show(state, totals) {
    const { changed } = this;
    FLAME_OPTIONS.forEach(name => (findInput(`#${name}`).checked = state[name]));
    if (this.field.value !== state.search) this.field.value = state.search;
    if (changed.paths(...FLAME_OPTIONS.map(name => state[name])))
      this.pathOf = createPaths(this.profile, state);
    this.totals = totals;
    if (changed.tree(totals, this.pathOf))
      this.tree = new FlameTree(this.profile, totals, this.pathOf);
    if (changed.boxes(this.tree, state.zoom, this.area.clientWidth)) {
      this.zoomed = this.tree.follow(state.zoom);
      this.draw(this.area.clientWidth);
    }
    if (changed.marks(this.boxes, state.search)) this.markMatches(state.search);
  }
}
