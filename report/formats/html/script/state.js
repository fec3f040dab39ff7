// The state of the page, and how the address's fragment spells it.
import { NS_PER_SECOND } from "./format.js";

/** With more threads than this, the page opens with a lane per pool. */
const FEW_THREADS = 32;

/** @returns {Filter} */
export function emptyFilter() {
  return { pattern: "", picked: new Set(), classes: new Set(), range: null, idle: false };
}

/** @param {Profile} profile @returns {State} */
export function openingState(profile) {
  return {
    ...emptyFilter(),
    magnified: null,
    byThread: profile.threads.length <= FEW_THREADS,
    zoom: null,
    search: "",
    inverted: false,
    lines: false,
    runtime: true,
    open: new Set(),
  };
}

/**
 * @template T
 * @typedef {{write: (value: T) => string, read: (text: string) => T | undefined}} Spelling `read`
 * gives undefined for nonsense
 */

/** @type {Spelling<string>} */
const TEXT = { write: text => text, read: text => text };

/** @type {Spelling<boolean>} */
const SWITCH = {
  write: on => (on ? "1" : "0"),
  read: text => (/^[01]$/.test(text) ? text === "1" : undefined),
};

/** @type {Spelling<Bounds | null>} */
const TIMES = {
  write: bounds => (bounds ? bounds.map(ns => ns / NS_PER_SECOND).join("_") : ""),
  read(text) {
    const [from, to] = text.split("_").map(each => Math.round(parseFloat(each) * NS_PER_SECOND));
    return Number.isSafeInteger(from) && Number.isSafeInteger(to) && from <= to
      ? [from, to]
      : undefined;
  },
};

/**
 * Some rows of a table, as in "0-499_503".
 * @template T
 * @param {T[]} rows
 * @returns {Spelling<Set<T>>}
 */
function spellRows(rows) {
  return {
    write(set) {
      const has = (/** @type {number} */ row) => set.has(rows[row]);
      const chosen = [...rows.keys()].filter(has);
      const lasts = chosen.filter(row => !has(row + 1));
      return chosen
        .filter(row => !has(row - 1))
        .map((first, run) => (first < lasts[run] ? `${first}-${lasts[run]}` : first))
        .join("_");
    },
    read: text =>
      new Set(
        text.split("_").flatMap(run => {
          const [, first, last] = run.match(/^(\d+)(?:-(\d+))?$/) || [];
          return first ? rows.slice(Number(first), Number(last || first) + 1) : [];
        }),
      ),
  };
}

/**
 * @param {Profile} profile
 * @returns {{[Field in keyof State]: [name: string, spelling: Spelling<State[Field]>]}}
 */
function listSpellings(profile) {
  const names = profile.classes.map(({ name }) => name);
  const sites = [...new Set(profile.samples.map(({ site }) => site))];
  /** @type {Spelling<Set<number>>} */
  const classes = {
    write: set => names.filter((_, each) => set.has(each)).join("_"),
    read: text => new Set([...names.keys()].filter(each => text.split("_").includes(names[each]))),
  };
  /** @type {Spelling<State["zoom"]>} */
  const box = {
    write: zoom => (zoom ? zoom.join("_") : ""),
    read(text) {
      const [group, depth] = (text.match(/^(\d+)_(\d+)$/) || []).slice(1).map(Number);
      return profile.groups[group] && depth ? [group, depth] : undefined;
    },
  };
  return {
    pattern: ["threads", TEXT],
    picked: ["lanes", spellRows(profile.threads)],
    classes: ["only", classes],
    range: ["range", TIMES],
    idle: ["idle", SWITCH],
    magnified: ["times", TIMES],
    byThread: ["by-thread", SWITCH],
    zoom: ["zoom", box],
    search: ["search", TEXT],
    inverted: ["inverted", SWITCH],
    lines: ["lines", SWITCH],
    runtime: ["runtime", SWITCH],
    open: ["sites", spellRows(sites)],
  };
}

/** @param {Profile} profile */
function listFields(profile) {
  return /** @type {[keyof State, [string, Spelling<unknown>]][]} */ (
    Object.entries(listSpellings(profile))
  );
}

/**
 * Without its "#". It has only what differs from the opening state.
 * @param {Profile} profile
 * @param {State} state
 */
export function writeFragment(profile, state) {
  const opening = openingState(profile);
  const words = new URLSearchParams();
  for (const [field, [name, { write }]] of listFields(profile)) {
    if (write(state[field]) !== write(opening[field])) words.set(name, write(state[field]));
  }
  return String(words);
}

/**
 * What makes no sense stays as the page opens.
 * @param {Profile} profile
 * @param {string} fragment
 */
export function readFragment(profile, fragment) {
  const state = openingState(profile);
  const words = new URLSearchParams(fragment);
  for (const [field, [name, { read }]] of listFields(profile)) {
    const text = words.get(name);
    const value = text === null ? undefined : read(text);
    if (value !== undefined) Object.assign(state, { [field]: value });
  }
  return state;
}
