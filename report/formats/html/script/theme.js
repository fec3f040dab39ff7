// Light or dark: as the system has it, until the button is pressed.
import { find } from "./dom.js";

/** @param {() => void} onChange */
export function startTheme(onChange) {
  const button = find("#theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const apply = (/** @type {boolean} */ dark) => {
    dataset.theme = dark ? "dark" : "light";
    button.textContent = dark ? "Light theme" : "Dark theme";
    onChange();
  };
  button.hidden = false;
  button.addEventListener("click", () => apply(dataset.theme !== "dark"));
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
}
