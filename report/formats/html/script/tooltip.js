// The one tooltip, which stays inside the window.
import { element, find, swatch } from "./dom.js";

/** @param {Node[]} lines @param {number} x @param {number} y in the window */
export function showTooltip(lines, x, y) {
  const gap = 14;
  const tooltip = find("#tooltip");
  tooltip.replaceChildren(...lines);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const room = document.documentElement.clientWidth - width - gap;
  tooltip.style.left = `${Math.max(0, Math.min(x + gap, room))}px`;
  const top = y + gap + height > innerHeight ? y - gap - height : y + gap;
  tooltip.style.top = `${Math.max(0, top)}px`;
}

export function hideTooltip() {
  find("#tooltip").hidden = true;
}

/**
 * A line that names each class with an amount, so that colour is never the only sign.
 * @param {Profile} profile
 * @param {number[]} amounts by class
 * @param {(amount: number) => string} format
 */
export function describeMix(profile, amounts, format) {
  return element(
    "div",
    "mix",
    ...amounts.flatMap((amount, waitClass) => {
      const text = `${profile.classes[waitClass].label} ${format(amount)}`;
      return amount ? [element("span", "", swatch(profile, waitClass), text)] : [];
    }),
  );
}
