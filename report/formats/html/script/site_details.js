// What stands under a site's row: its callers, its holders, and its commonest stack.
import { describeActivity, element } from "./dom.js";
import { formatPercent, formatPlural } from "./format.js";
import { framesOf, isNotable, sampleOf } from "./profile.js";
import { sumBy } from "./totals.js";

const CALLERS_SHOWN = 4;
const HOLDERS_SHOWN = 3;
const LEAST_HOLDER_SHARE = 0.1;

/**
 * Without a caller that a nameless site's row has already.
 * @param {Profile} profile
 * @param {Sample} sample
 * @param {number} depth
 */
function callerChain(profile, sample, depth) {
  const [own, ...callers] = framesOf(profile, sample.siteStack);
  return callers
    .filter((_, index) => own.runtime || isNotable(callers, index))
    .filter((frame, index) => index || !sample.where.startsWith(`${frame.short} → `))
    .slice(0, depth)
    .map(frame => `← ${frame.place}`)
    .join(" ");
}

/**
 * Splits a site's time by something about its samples, largest first.
 * @template K
 * @param {Site} site
 * @param {(sample: Sample, group: Group) => K} keyOf
 */
export function splitSite({ profile, totals, groups }, keyOf) {
  const key = (/** @type {number} */ id) => keyOf(sampleOf(profile, id), profile.groups[id]);
  return sumBy(groups, key, id => totals.groupNs[id]);
}

/** @param {Site} site */
export function describeCallers(site) {
  const [commonest, ...others] = splitSite(site, sample =>
    callerChain(site.profile, sample, CALLERS_SHOWN),
  );
  const rest = others.length
    ? ` (${formatPercent(commonest.ns, site.ns)}; ${formatPlural(others.length, "other path")})`
    : "";
  return commonest.key ? [element("span", "callers", commonest.key + rest)] : [];
}

/** @param {Profile} profile @param {Sample} sample @param {Map<number, number>} ranks by site */
function describeDoing(profile, { waitClass, where, site }, ranks) {
  const rank = ranks.has(site) ? ` (#${ranks.get(site)})` : "";
  return [...describeActivity(profile, waitClass, where), rank];
}

/**
 * The start of a sentence on what the holder was doing.
 * @param {Holding} holding
 */
function introduceHolder({ command, words }) {
  if (words === "which") return `it waited for ${command || "a thread"}, which was `;
  return command ? `${words}, ${command}, was ` : `${words} was `;
}

/** @param {Site} site @param {Map<number, number>} ranks */
export function describeHolders(site, ranks) {
  const { profile, totals } = site;
  const groups = new Set(site.groups);
  const siteOf = (/** @type {number} */ sample) => (sample < 0 ? -1 : profile.samples[sample].site);
  const weigh = (/** @type {number} */ id) => totals.holdingNs[id];
  const ids = [...profile.holdings.keys()].filter(
    id => weigh(id) && profile.holdings[id].words && groups.has(profile.holdings[id].group),
  );
  const keyOf = (/** @type {number} */ id) => {
    const { holder, root, command, words } = profile.holdings[id];
    return [siteOf(holder), siteOf(root), command, words].join();
  };
  return sumBy(ids, keyOf, weigh)
    .filter(({ ns }, index) => index === 0 || ns >= LEAST_HOLDER_SHARE * site.ns)
    .slice(0, HOLDERS_SHOWN)
    .map(({ items, ns }) => {
      const holding = profile.holdings[sumBy(items, id => id, weigh)[0].key];
      const share = `, ${formatPercent(ns, site.ns)} of the time`;
      if (holding.holder < 0) {
        return element(
          "span",
          "remark holder",
          `${holding.words}${ns > 0.95 * site.ns ? "" : share}`,
        );
      }
      // A holder is often in a helper, and its caller says what it held the lock for.
      const callerOf = (/** @type {number} */ id) =>
        callerChain(profile, profile.samples[profile.holdings[id].holder], 1);
      const waiter = sampleOf(profile, holding.group);
      const [caller] = sumBy(items, callerOf, weigh);
      const tells = caller.ns > ns / 2 && caller.key !== callerChain(profile, waiter, 1);
      const doing = (/** @type {number} */ id) =>
        describeDoing(profile, profile.samples[id], ranks);
      return element(
        "span",
        "remark holder",
        introduceHolder(holding),
        ...doing(holding.holder),
        element("code", "hint", tells && caller.key ? ` ${caller.key}` : ""),
        share,
        ...(holding.root < 0 ? [] : ["; that chain ends in a thread ", ...doing(holding.root)]),
      );
    });
}
