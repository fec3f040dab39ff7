// The timeline's scale: its ticks, the frame around the selected range, and dragging one out.
import { element, find } from "./dom.js";
import { formatSeconds } from "./format.js";

const TICK_PIXELS = 90;
const LEAST_TICKS = 3;
const DIGIT_PIXELS = 7;
const LEAST_DRAG_PIXELS = 3;

/**
 * The least of 1, 2 or 5 times a power of ten that is no less.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1000)));
  return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

/** @param {Bounds} view @param {number} ns */
export function positionOf([from, to], ns) {
  return (100 * (ns - from)) / (to - from);
}

/** @param {Bounds} view @param {number} x in the window */
export function timeAt([from, to], x) {
  const { left, width } = find("#axis").getBoundingClientRect();
  return from + (to - from) * Math.min(Math.max((x - left) / width, 0), 1);
}

/** @param {Bounds} view @param {Bounds | null} range */
export function drawAxis(view, range) {
  const axis = find("#axis");
  const pixelNs = (view[1] - view[0]) / axis.clientWidth;
  const labelPixels = (/** @type {number} */ step) =>
    DIGIT_PIXELS * `${formatSeconds(Math.floor(view[1] / step) * step + step / 10)} s`.length;
  const wanted = roundStep(Math.min(TICK_PIXELS, axis.clientWidth / LEAST_TICKS) * pixelNs);
  const step = Math.max(wanted, roundStep(labelPixels(wanted) * pixelNs));
  axis.replaceChildren();
  for (
    let ns = Math.ceil(view[0] / step) * step;
    ns < view[1] - labelPixels(step) * pixelNs;
    ns += step
  ) {
    const tick = element("span", "", `${formatSeconds(ns)} s`);
    tick.style.left = `${positionOf(view, ns)}%`;
    axis.append(tick);
  }
  find("#shades").style.width = `${axis.clientWidth}px`;
  const frame = find("#range");
  frame.hidden = !range;
  if (!range) return;
  const [left, right] = range.map(ns => Math.min(Math.max(positionOf(view, ns), 0), 100));
  frame.style.left = `${left}%`;
  frame.style.width = `${right - left}%`;
}

/**
 * A click without a drag selects no range.
 * @param {() => Bounds} getView
 * @param {Change} change
 */
export function listenForDrags(getView, change) {
  const plot = find("#plot");
  plot.addEventListener("pointerdown", down => {
    if (down.button || !(down.target instanceof HTMLCanvasElement)) return;
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
    const view = getView();
    // No finer than a pixel, so that the ends are round numbers.
    const grain =
      10 ** Math.floor(Math.log10(Math.max((view[1] - view[0]) / plot.clientWidth, 1000)));
    const select = (/** @type {PointerEvent} */ { clientX, type }) => {
      const [from, to] = [down.clientX, clientX].map(
        x => Math.round(timeAt(view, x) / grain) * grain,
      );
      const dragged = Math.abs(clientX - down.clientX) >= LEAST_DRAG_PIXELS;
      change(
        { range: dragged ? [Math.min(from, to), Math.max(from, to)] : null },
        type === "pointerup" ? "step" : "preview",
      );
    };
    plot.setPointerCapture(down.pointerId);
    plot.onpointermove = select;
    plot.onpointerup = select;
    plot.onpointercancel = () => change({});
    plot.onlostpointercapture = () => (plot.onpointermove = plot.onpointerup = null);
  });
}
