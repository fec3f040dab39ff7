// Makes elements. Strings only ever become text nodes, so that no name can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Takes more children than a call has room for.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  children.forEach(child => fragment.append(child));
  parent.replaceChildren(fragment);
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {string} selector */
export function findInput(selector) {
  return /** @type {HTMLInputElement} */ (find(selector));
}

/** @param {Profile} profile @param {number} waitClass */
export function classColour(profile, waitClass) {
  return `var(--${profile.classes[waitClass].name})`;
}

/** @param {Profile} profile @param {number} waitClass */
export function swatch(profile, waitClass) {
  const made = element("span", "swatch");
  made.style.setProperty("--class", classColour(profile, waitClass));
  return made;
}

/**
 * "running parse a.c:3", "asleep at nap a.c:9".
 * @param {Profile} profile
 * @param {number} waitClass
 * @param {string} where a site, or in brackets why there is none
 */
export function describeActivity(profile, waitClass, where) {
  const { name, activity } = profile.classes[waitClass];
  const joint = name === "running" || where.startsWith("(") ? " " : " at ";
  return [swatch(profile, waitClass), activity + joint, element("code", "", where)];
}

/** @param {Profile} profile @param {number} waitClass @param {number} share */
export function meter(profile, waitClass, share) {
  const bar = element("span", "");
  bar.style.setProperty("--class", classColour(profile, waitClass));
  bar.style.width = `${100 * share}%`;
  return element("span", "meter", bar);
}

/**
 * Of a set of buttons, only the latest used is a stop for Tab.
 * @param {Element} set
 * @param {HTMLElement} button
 */
export function makeTabStop(set, button) {
  set.querySelectorAll("[tabindex='0']").forEach(old => old.setAttribute("tabindex", "-1"));
  button.tabIndex = 0;
}
