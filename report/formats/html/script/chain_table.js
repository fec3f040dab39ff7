// Which processes wait for which, for a reply, a lock or data.
import { describeActivity, element, fill, find } from "./dom.js";
import { formatDuration, formatPercent } from "./format.js";
import { watchInputs } from "./memo.js";
import { sumBy } from "./totals.js";

const CHAINS_SHOWN = 4;
const LEAST_HOP_SHARE = 0.05;

/** @typedef {{from: string, to: string, ns: number, items: number[]}} Hop its items are holdings */

/**
 * Longest first.
 * @param {Profile} profile
 * @param {Totals} totals
 * @returns {Hop[]}
 */
function listHops({ holdings, groups, labels }, totals) {
  const selected = new Set([...totals.ranked, ...totals.unranked]);
  const ends = (/** @type {number} */ id) => ({
    from: labels[groups[holdings[id].group].pool],
    to: holdings[id].command || "",
  });
  const crossing = [...holdings.keys()].filter(id => {
    const { isOwed, holder, group } = holdings[id];
    const { from, to } = ends(id);
    return isOwed && holder >= 0 && selected.has(group) && from && to && from !== to;
  });
  return sumBy(
    crossing,
    id => JSON.stringify(ends(id)),
    id => totals.holdingNs[id],
  )
    .filter(({ ns }) => ns && ns >= LEAST_HOP_SHARE * totals.wallNs)
    .map(({ items, ns }) => ({ ...ends(items[0]), ns, items }));
}

/**
 * Each hop is in one chain, which starts where nobody waits if it can.
 * @param {Hop[]} hops
 */
function linkHops(hops) {
  const chains = [];
  let left = hops;
  while (left.length && chains.length < CHAINS_SHOWN) {
    const awaited = new Set(left.map(({ to }) => to));
    /** @type {Hop[]} */
    const chain = [];
    /** @type {Hop | undefined} */
    let hop = left.find(({ from }) => !awaited.has(from)) || left[0];
    for (; hop; hop = left.find(({ from }) => from === chain[chain.length - 1].to)) {
      chain.push(hop);
      left = left.filter(each => !chain.includes(each));
    }
    chains.push(chain);
  }
  return chains;
}

/** @param {Profile} profile @param {Totals} totals @param {Hop} hop */
function describeEnd(profile, totals, hop) {
  const sampleOfHolder = (/** @type {number} */ id) => profile.samples[profile.holdings[id].holder];
  const [{ items, ns }] = sumBy(
    hop.items,
    id => sampleOfHolder(id).site,
    id => totals.holdingNs[id],
  );
  const { waitClass, where } = sampleOfHolder(items[0]);
  const share = `For ${formatPercent(ns, hop.ns)} of that wait, ${hop.to} was `;
  return element("p", "", share, ...describeActivity(profile, waitClass, where), ".");
}

/** @param {Profile} profile @param {Change} change @returns {View} */
export function createChainTable(profile, change) {
  const changed = watchInputs();
  const labelButton = (/** @type {string} */ label) => {
    const button = element("button", "", label);
    const picked = new Set(profile.threads.filter(thread => thread.label === label));
    button.disabled = !picked.size;
    button.onclick = () => change({ pattern: "", picked });
    return button;
  };
  return (_, totals) => {
    if (!changed(totals)) return;
    const rows = linkHops(listHops(profile, totals)).map(chain => {
      const steps = chain.flatMap(({ to, ns }, index) => [
        `${index ? ", which" : ""} waited ${formatDuration(ns)} for `,
        labelButton(to),
      ]);
      const route = element("p", "route", labelButton(chain[0].from), ...steps);
      return element("div", "chain", route, describeEnd(profile, totals, chain[chain.length - 1]));
    });
    fill(find("#chain-rows"), rows);
    find("#chains").hidden = !rows.length;
  };
}
