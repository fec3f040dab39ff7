// The timeline's tooltip, at the pointer or at a cursor that the arrow keys move.
import { find, makeTabStop } from "./dom.js";
import { timeAt } from "./time_axis.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const CURSOR_STEPS = 50;

/** @param {KeyboardEvent} event */
function moveBetweenLanes(event) {
  const buttons = [...find("#lanes").querySelectorAll("button")];
  const at = buttons.findIndex(button => button === event.target);
  const next = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: buttons.length - 1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  (buttons[next] || buttons[at]).focus();
}

/**
 * @param {() => Bounds} getView
 * @param {(canvas: EventTarget | null, ns: number) => Node[] | null} describe null off the lanes
 */
export function listenForMoments(getView, describe) {
  const [plot, list, cursor] = ["#plot", "#lanes", "#cursor"].map(find);
  let step = 0;
  const hide = () => {
    cursor.hidden = true;
    hideTooltip();
  };
  /** @param {EventTarget | null} canvas @param {number} x @param {number} y */
  const tell = (canvas, x, y) => {
    const lines = describe(canvas, timeAt(getView(), x));
    if (lines) showTooltip(lines, x, y);
    else hideTooltip();
  };
  const tellAtCursor = () => {
    const canvas = plot.querySelector(".lane:focus-within canvas");
    if (!canvas) return;
    const { left, width, bottom } = canvas.getBoundingClientRect();
    const across = (step + 0.5) / CURSOR_STEPS;
    cursor.hidden = false;
    cursor.style.left = `${100 * across}%`;
    tell(canvas, left + across * width, bottom);
  };
  plot.addEventListener("pointermove", event => tell(event.target, event.clientX, event.clientY));
  plot.addEventListener("pointerleave", hide);
  plot.addEventListener("focusout", hide);
  plot.addEventListener("keyup", tellAtCursor);
  plot.addEventListener("keydown", event => {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!way || event.altKey) return;
    event.preventDefault();
    step = Math.min(Math.max(step + way * (event.shiftKey ? 0.1 : 1), 0), CURSOR_STEPS - 1);
    tellAtCursor();
  });
  list.addEventListener("keydown", moveBetweenLanes);
  list.addEventListener("focusin", ({ target }) =>
    makeTabStop(list, /** @type {HTMLElement} */ (target)),
  );
}
