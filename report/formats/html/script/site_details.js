// What stands under a site's row: its callers, its holders, and its commonest stack.
import { element, swatch } from "./dom.js";
import { formatDuration, formatPercent, formatPlural } from "./format.js";
import { framesOf, isNotable, sampleOf } from "./profile.js";
import { sumBy } from "./totals.js";

const CALLERS_SHOWN = 4;
const HOLDERS_SHOWN = 3;
const LEAST_HOLDER_SHARE = 0.1;

/** @param {Profile} profile @param {Sample} sample @param {number} depth */
function callerChain(profile, sample, depth) {
  const [own, ...callers] = framesOf(profile, sample.siteStack);
  return callers
    .filter((_, index) => own.runtime || isNotable(callers, index))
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
function describeDoing(profile, sample, ranks) {
  const { name, label } = profile.classes[sample.waitClass];
  const rank = ranks.has(sample.site) ? ` (#${ranks.get(sample.site)})` : "";
  const doing = name === "running" ? ["", "running "] : ["in ", `${label} at `];
  return [
    doing[0],
    swatch(profile, sample.waitClass),
    doing[1],
    element("code", "", sample.where),
    rank,
  ];
}

/**
 * @param {Profile} profile
 * @param {Holding} holding
 * @param {string} caller
 * @param {Map<number, number>} ranks
 */
function describeHolding(profile, { holder, root, command, words }, caller, ranks) {
  const parts = [
    command ? `${words}, ${command}, was ` : `${words} was `,
    ...describeDoing(profile, profile.samples[holder], ranks),
    element("code", "hint", caller && ` ${caller}`),
  ];
  if (root < 0) return parts;
  const end = describeDoing(profile, profile.samples[root], ranks);
  return [...parts, ", waiting in the end for a thread ", ...end];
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
      const words = describeHolding(profile, holding, tells ? caller.key : "", ranks);
      return element("span", "remark holder", ...words, share);
    });
}

/**
 * Where a frame's code is, and how sure that is.
 * @param {Frame} frame
 * @param {boolean} withLine
 */
export function describeSource(frame, withLine) {
  const source = frame.file && frame.line && withLine ? `${frame.file}:${frame.line}` : frame.file;
  return [source, frame.module, frame.inlined && "inlined", frame.inferred && "inferred"]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Site} site */
export function describeStack(site) {
  const { profile, totals } = site;
  const stacks = splitSite(site, ({ stack }) => stack);
  const sample = sampleOf(profile, stacks[0].items[0]);
  const frames = framesOf(profile, sample.stack);
  const own = frames.length - framesOf(profile, sample.siteStack).length;
  const list = element("ol", "stack");
  frames.forEach((frame, depth) => {
    const style = depth === own ? "own" : frame.runtime ? "runtime" : "";
    list.append(
      element("li", style, frame.name, " ", element("span", "hint", describeSource(frame, true))),
    );
  });
  if (sample.cut) list.append(element("li", "runtime", `[cut: ${sample.cut}]`));
  const samples = site.groups.reduce((sum, group) => sum + totals.groupSamples[group], 0);
  const share = formatPercent(stacks[0].ns, site.ns);
  const amount = `${formatPlural(samples, "sample")}, ${formatDuration(site.ns)} of thread time.`;
  const which =
    stacks.length > 1
      ? `The commonest of ${formatPlural(stacks.length, "stack")} has ${share}:`
      : "All have this stack:";
  return [element("p", "hint", `${amount} ${which}`), list];
}
