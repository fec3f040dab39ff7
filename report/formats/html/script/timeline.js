// The timeline: all threads together, the critical path, then a lane for each pool or thread.
import { markStretches, nameStretches } from "./critical_path.js";
import { element, fill, find, findInput } from "./dom.js";
import { formatThreads } from "./format.js";
import { assignLayers, layersIn, measureColumns, paintColumns } from "./lane_chart.js";
import { listLanes, orderPools } from "./lanes.js";
import { watchInputs } from "./memo.js";
import { describeMoment } from "./moment.js";
import { matchThreads } from "./pattern.js";
import { openingState } from "./state.js";
import { drawAxis, listenForDrags } from "./time_axis.js";
import { listenForMoments } from "./time_cursor.js";
import { toggled } from "./totals.js";

export class Timeline {
  /** @param {Profile} profile @param {Change} change */
  constructor(profile, change) {
    this.profile = profile;
    this.change = change;
    this.state = openingState(profile);
    this.view = profile.extent;
    this.pools = orderPools(profile);
    this.layerOf = new Int8Array();
    this.list = find("#lanes");
    /**
     * By canvas.
     * @type {WeakMap<EventTarget, Lane>}
     */
    this.lanes = new WeakMap();
    this.changed = {
      layers: watchInputs(),
      list: watchInputs(),
      lanes: watchInputs(),
      sums: watchInputs(),
    };
    // A lane is painted when it scrolls into view, since there may be thousands.
    this.observer = new IntersectionObserver(
      entries => {
        for (const { target } of entries.filter(entry => entry.isIntersecting)) {
          this.observer.unobserve(target);
          const canvas = /** @type {HTMLCanvasElement} */ (target.lastElementChild);
          this.paint(canvas, this.laneOf(target));
          markStretches(profile, this.laneOf(target), this.view, canvas);
        }
      },
      { root: this.list, rootMargin: "100px" },
    );
    find("#path").hidden = !profile.threads.some(({ path }) => path.length);
    this.listen();
  }

  listen() {
    const { profile, change } = this;
    const byThread = findInput("#by-thread");
    byThread.addEventListener("change", () => change({ byThread: byThread.checked }));
    find("#magnify").addEventListener("click", () =>
      change({ magnified: this.canMagnify() ? this.state.range : null }),
    );
    listenForDrags(() => this.view, change);
    listenForMoments(
      () => this.view,
      (canvas, ns) => {
        const lane = canvas && this.lanes.get(canvas);
        return lane ? describeMoment(profile, lane, ns, this.layerOf) : null;
      },
    );
  }

  /** @param {Element} row */
  laneOf(row) {
    return /** @type {Lane} */ (this.lanes.get(/** @type {Element} */ (row.lastElementChild)));
  }

  canMagnify() {
    const { range } = this.state;
    return Boolean(range && String(range) !== String(this.view) && range[0] < range[1]);
  }

  /** @param {HTMLCanvasElement} canvas @param {Lane} lane */
  paint(canvas, lane) {
    const { profile } = this;
    const style = getComputedStyle(document.documentElement);
    const colours = profile.classes.map(({ name }) => style.getPropertyValue(`--${name}`));
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const layerOf = layersIn(profile, lane, this.layerOf);
    const layers = measureColumns(profile, lane, layerOf, this.view, canvas.width);
    this.lanes.set(canvas, lane);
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
      lane.threads.length > 1 || !lane.detail
        ? lane.name
        : `${lane.name}: pid ${lane.threads[0].pid}, tid ${lane.detail}`;
    button.onclick = () => this.change({ picked: toggled(this.state.picked, lane.threads) });
    this.lanes.set(canvas, lane);
    return element("div", lane.threads.length > 1 ? "lane pool" : "lane", button, canvas);
  }

  showPicks() {
    const { picked } = this.state;
    this.list.classList.toggle("picking", picked.size > 0);
    for (const row of this.list.children) {
      const { threads } = this.laneOf(row);
      const count = threads.filter(thread => picked.has(thread)).length;
      row.children[0].setAttribute(
        "aria-pressed",
        count === threads.length ? "true" : count ? "mixed" : "false",
      );
    }
  }

  /**
   * The two lanes that sum up the selected threads.
   * @param {Thread[]} threads
   */
  showSums(threads) {
    const { profile } = this;
    const [overview, path] = ["#overview canvas", "#path canvas"].map(
      selector => /** @type {HTMLCanvasElement} */ (find(selector)),
    );
    const name = threads.length < profile.threads.length ? "Selected threads" : "All threads";
    const peak = this.paint(overview, { name, detail: "", track: "stays", threads });
    find("#overview b").textContent = name;
    find("#peak").textContent = `up to ${formatThreads(peak)} ranked`;
    if (find("#path").hidden) return;
    this.paint(path, { name: "Critical path", detail: "", track: "path", threads });
    const pools = listLanes(this.profile, this.pools, new Set(threads), false);
    fill(find("#path-names"), nameStretches(profile, pools, this.view, path.clientWidth));
  }

  /** @param {State} state */
  showAxis(state) {
    const { range, magnified } = state;
    const isMagnified = range && magnified && magnified[0] < magnified[1];
    this.view = isMagnified ? magnified : this.profile.extent;
    drawAxis(this.view, range);
    find("#magnify").hidden = !this.canMagnify() && !isMagnified;
    find("#magnify").textContent = this.canMagnify() ? "Zoom to the range" : "Zoom out";
  }

  /** @type {View} */
  show(state, totals) {
    const { profile, changed } = this;
    this.state = state;
    findInput("#by-thread").checked = state.byThread;
    this.showAxis(state);
    if (changed.layers(totals)) {
      const layerOf = assignLayers(profile, state, totals);
      if (layerOf.some((layer, group) => layer !== this.layerOf[group])) this.layerOf = layerOf;
    }
    const listing = [state.pattern, state.byThread];
    if (changed.list(...listing)) {
      const wanted = new Set(matchThreads(profile, state.pattern));
      const lanes = listLanes(this.profile, this.pools, wanted, state.byThread);
      fill(
        this.list,
        lanes.map((lane, index) => this.createRow(lane, index)),
      );
    }
    const { theme } = document.documentElement.dataset;
    const painting = [...listing, this.layerOf, this.view, theme, this.list.clientWidth];
    if (changed.lanes(...painting)) {
      this.observer.disconnect();
      [...this.list.children].forEach(row => this.observer.observe(row));
    }
    if (changed.sums(...painting, state.picked)) {
      this.showPicks();
      this.showSums(totals.threads);
    }
  }
}
