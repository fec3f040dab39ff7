// Numbers, as report/text/text.c writes them. A test gives both the same cases.

export const NS_PER_SECOND = 1e9;

/**
 * As printf rounds: an exact half goes to the even digit, where toFixed() would go up.
 * @param {number} value
 * @param {number} digits
 */
function toFixedEven(value, digits) {
  const isHalf = (value * 2 ** (digits + 1)) % 2 === 1;
  const below = Math.floor(value * 10 ** digits);
  return (isHalf && below % 2 === 0 ? below / 10 ** digits : value).toFixed(digits);
}

/** @param {number} count */
export function formatCount(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * "1 thread", "1,000 threads".
 * @param {number} count
 * @param {string} noun
 */
export function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Never 0% or 100% unless it is.
 * @param {number} part
 * @param {number} whole
 */
export function formatPercent(part, whole) {
  const percent = whole ? 100 * (part / whole) : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent > 0 && percent < 0.95) return `${toFixedEven(percent, 1)}%`;
  return `${percent >= 99.5 && percent < 99.9999 ? 99 : toFixedEven(percent, 0)}%`;
}

/** @param {number} ns */
export function formatDuration(ns) {
  const ms = ns / 1e6;
  if (ms < 0.9995) return `${toFixedEven(ms * 1000, 0)} µs`;
  if (ms < 999.5) return `${toFixedEven(ms, ms < 9.95 && ns % 1e6 ? 1 : 0)} ms`;
  return `${toFixedEven(ms / 1000, ms < 99950 ? 1 : 0)} s`;
}

/**
 * A moment, without a unit or trailing zeros.
 * @param {number} ns
 */
export function formatSeconds(ns) {
  return String(Number((ns / NS_PER_SECOND).toFixed(6)));
}

/**
 * To the millisecond: "1.25 s".
 * @param {number} ns
 */
export function formatMoment(ns) {
  return `${formatSeconds(Math.round(ns / 1e6) * 1e6)} s`;
}

/** @param {number} threads */
export function formatThreads(threads) {
  if (threads > 0 && threads < 0.005) return "<0.01";
  return toFixedEven(threads, threads >= 99.95 ? 0 : threads >= 0.095 || threads === 0 ? 1 : 2);
}
