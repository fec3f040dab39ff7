// The timeline: all threads together, then a lane for each pool or thread.
import { element, fill, find, findInput, makeTabStop } from "./dom.js";
import { formatThreads } from "./format.js";
import { assignLayers, measureColumns, paintColumns } from "./lane_chart.js";
import { describeMoment, listLanes, orderPools } from "./lanes.js";
import { matchThreads } from "./pattern.js";
import { drawAxis, listenForDrags, timeAt } from "./time_axis.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { admits, toggled } from "./totals.js";

/** With more threads than this, the page opens with a lane per pool. */
const FEW_THREADS = 32;

export class Timeline {
  /** @param {Profile} profile @param {Filter} filter @param {ChangeFilter} change */
  constructor(profile, filter, change) {
    this.profile = profile;
    this.filter = filter;
    this.change = change;
    this.view = profile.extent;
    this.pools = orderPools(profile);
    this.layerOf = assignLayers(profile, filter);
    this.list = find("#lanes");
    this.overview = /** @type {HTMLCanvasElement} */ (find("#overview canvas"));
    /**
     * By canvas.
     * @type {Map<EventTarget | null, Lane>}
     */
    this.lanes = new Map();
    /**
     * What the lanes were last listed and painted for.
     * @type {Record<string, unknown[]>}
     */
    this.inputs = {};
    // A lane is painted when it scrolls into view, since there may be thousands.
    this.observer = new IntersectionObserver(
      entries => {
        for (const { target } of entries.filter(entry => entry.isIntersecting)) {
          this.observer.unobserve(target);
          this.paint(/** @type {HTMLCanvasElement} */ (target.lastElementChild));
        }
      },
      { root: this.list, rootMargin: "100px" },
    );
    this.listen();
  }

  listen() {
    findInput("#by-thread").checked = this.profile.threads.length <= FEW_THREADS;
    find("#by-thread").addEventListener("change", () => this.show(this.filter));
    find("#magnify").addEventListener("click", () => {
      this.view = this.canMagnify()
        ? /** @type {Bounds} */ (this.filter.range)
        : this.profile.extent;
      this.show(this.filter);
    });
    listenForDrags(() => this.view, this.change);
    find("#plot").addEventListener("pointerleave", hideTooltip);
    find("#plot").addEventListener("pointermove", ({ target, clientX, clientY }) => {
      const lane = this.lanes.get(target);
      if (!lane) hideTooltip();
      else
        showTooltip(
          describeMoment(this.profile, lane, timeAt(this.view, clientX), this.layerOf),
          clientX,
          clientY,
        );
    });
    this.list.addEventListener("focusin", ({ target }) =>
      makeTabStop(this.list, /** @type {HTMLElement} */ (target)),
    );
    this.list.addEventListener("keydown", event => {
      const buttons = [...this.list.querySelectorAll("button")];
      const at = buttons.findIndex(button => button === event.target);
      const next = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: buttons.length - 1 }[
        event.key
      ];
      if (next === undefined) return;
      event.preventDefault();
      (buttons[next] || buttons[at]).focus();
    });
  }

  canMagnify() {
    const { range } = this.filter;
    return Boolean(range && range !== this.view && range[0] < range[1]);
  }

  /**
   * Whether these differ from the last ones given under this name.
   * @param {string} name
   * @param {unknown[]} inputs
   */
  changed(name, inputs) {
    const before = this.inputs[name];
    this.inputs[name] = inputs;
    return !before || inputs.some((input, index) => input !== before[index]);
  }

  /** @param {HTMLCanvasElement} canvas */
  paint(canvas) {
    const lane = this.lanes.get(canvas);
    if (!lane) return 0;
    const style = getComputedStyle(document.documentElement);
    const colours = this.profile.classes.map(({ name }) => style.getPropertyValue(`--${name}`));
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const layers = measureColumns(
      this.profile,
      lane.threads,
      this.layerOf,
      this.view,
      canvas.width,
    );
    return paintColumns(canvas, layers, colours);
  }

  /** @param {Lane} lane @param {number} index */
  createRow(lane, index) {
    const button = element(
      "button",
      "",
      element("span", "", lane.name),
      " ",
      element("span", "hint", lane.detail),
    );
    const canvas = element("canvas", "");
    canvas.width = canvas.height = 0;
    button.tabIndex = index ? -1 : 0;
    button.title =
      lane.threads.length > 1
        ? lane.name
        : `${lane.name}: pid ${lane.threads[0].pid}, tid ${lane.detail}`;
    button.onclick = () => this.change({ picked: toggled(this.filter.picked, lane.threads) });
    this.lanes.set(canvas, lane);
    return element("div", lane.threads.length > 1 ? "lane pool" : "lane", button, canvas);
  }

  showPicks() {
    const { pattern, picked } = this.filter;
    const threads = matchThreads(this.profile, pattern).filter(thread => admits(picked, thread));
    const name = threads.length < this.profile.threads.length ? "Selected threads" : "All threads";
    find("#overview b").textContent = name;
    this.list.classList.toggle("picking", picked.size > 0);
    this.lanes.delete(this.overview);
    this.lanes.forEach((lane, canvas) => {
      const button = /** @type {Element} */ (
        /** @type {Element} */ (canvas).previousElementSibling
      );
      const count = lane.threads.filter(thread => picked.has(thread)).length;
      button.setAttribute(
        "aria-pressed",
        count === lane.threads.length ? "true" : count ? "mixed" : "false",
      );
    });
    this.lanes.set(this.overview, { name, detail: "", threads });
  }

  /** @param {Filter} filter */
  show(filter) {
    if (!filter.range) this.view = this.profile.extent;
    this.filter = filter;
    drawAxis(this.view, filter.range);
    find("#magnify").hidden = !this.canMagnify() && this.view === this.profile.extent;
    find("#magnify").textContent = this.canMagnify() ? "Zoom to the range" : "Zoom out";

    const listing = [filter.pattern, findInput("#by-thread").checked];
    if (this.changed("list", listing)) {
      const wanted = new Set(matchThreads(this.profile, filter.pattern));
      const lanes = listLanes(this.pools, wanted, findInput("#by-thread").checked);
      this.lanes.clear();
      fill(
        this.list,
        lanes.map((lane, index) => this.createRow(lane, index)),
      );
    }
    const { theme } = document.documentElement.dataset;
    const painting = [
      ...listing,
      filter.classes,
      filter.idle,
      this.view,
      theme,
      this.list.clientWidth,
    ];
    if (this.changed("lanes", painting)) {
      this.layerOf = assignLayers(this.profile, filter);
      this.observer.disconnect();
      [...this.list.children].forEach(row => this.observer.observe(row));
    }
    if (this.changed("overview", [...painting, filter.picked])) {
      this.showPicks();
      find("#peak").textContent = `up to ${formatThreads(this.paint(this.overview))} ranked`;
    }
  }
}
