// Numbers, as the listing writes them.

export const NS_PER_SECOND = 1e9;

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
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent > 0 && percent < 0.95) return `${percent.toFixed(1)}%`;
  return `${percent >= 99.5 && percent < 99.9999 ? 99 : percent.toFixed(0)}%`;
}

/** @param {number} ns */
export function formatDuration(ns) {
  const ms = ns / 1e6;
  if (ms < 0.9995) return `${(ms * 1000).toFixed(0)} µs`;
  if (ms < 999.5) return `${ms.toFixed(ms < 9.95 ? 1 : 0)} ms`;
  return ms < 99950 ? `${(ms / 1000).toFixed(1)} s` : `${formatCount(Math.round(ms / 1000))} s`;
}

/**
 * A moment, without a unit or trailing zeros.
 * @param {number} ns
 */
export function formatSeconds(ns) {
  return String(Number((ns / NS_PER_SECOND).toFixed(6)));
}

/** @param {number} threads */
export function formatThreads(threads) {
  if (threads > 0 && threads < 0.005) return "<0.01";
  if (threads >= 99.95) return formatCount(Math.round(threads));
  return threads.toFixed(threads >= 0.095 || threads === 0 ? 1 : 2);
}
