// The ranked sites, and under them those that are not ranked.
import { element, fill, find } from "./dom.js";
import { formatPercent, formatPlural, formatThreads } from "./format.js";
import { watchInputs } from "./memo.js";
import { sampleOf } from "./profile.js";
import { siteBody, siteSummary } from "./site_row.js";
import { sumBy, toggled } from "./totals.js";

const FIRST_ROWS = 6;
const LEAST_FIRST_SHARE = 0.01;
const LEAST_AWAITING_SHARE = 0.05;
const MORE_ROWS = 25;

/** @param {Site[]} sites */
function sumSites(sites) {
  return sites.reduce((sum, site) => sum + site.ns, 0);
}

/** @param {Profile} profile @param {Totals} totals @param {number[]} groups @returns {Site[]} */
function listSites(profile, totals, groups) {
  return sumBy(
    groups,
    group => sampleOf(profile, group).site,
    group => totals.groupNs[group],
  ).map(({ key, items, ns }) => {
    return { profile, totals, id: key, groups: items, ns, rank: 0, awaitsWork: false };
  });
}

/**
 * As in the listing, waits for work come last while anything else happens.
 * @param {Profile} profile
 * @param {Filter} filter
 * @param {Totals} totals
 */
function rankSites(profile, filter, totals) {
  const sites = listSites(profile, totals, totals.ranked);
  const awaits = (/** @type {Site} */ { id, groups }) =>
    (id < profile.rankedSites.length && profile.rankedSites[id].awaitsWork) ||
    groups.every(totals.isIdle);
  const others = sites.filter(site => !awaits(site));
  const splits = !filter.idle && sumSites(others) > profile.idleRule.leastActive * totals.wallNs;
  return (splits ? [...others, ...sites.filter(awaits)] : sites).map((site, index) => {
    return { ...site, rank: index + 1, awaitsWork: splits && awaits(site) };
  });
}

/** One list of sites, which remembers how many it shows. */
class SiteList {
  /** @param {HTMLElement} list @param {Change} change */
  constructor(list, change) {
    this.list = list;
    this.change = change;
    this.extraRows = 0;
    /** @type {Site[]} */
    this.sites = [];
    /** @type {Map<number, number>} by site */
    this.ranks = new Map();
    /** @type {Set<number>} */
    this.open = new Set();
    /** @type {Map<Site, HTMLDetailsElement>} */
    this.rows = new Map();
  }

  /** The first few, the large waits for work, and those that are open. */
  chooseSites() {
    const share = (/** @type {Site} */ { rank, ns, totals }) => (rank ? ns / totals.ns : 1);
    const large = this.sites.filter(site => !site.awaitsWork && share(site) >= LEAST_FIRST_SHARE);
    const limit = Math.min(large.length || FIRST_ROWS, FIRST_ROWS) + this.extraRows;
    return this.sites.filter(
      (site, index) =>
        index < limit ||
        this.open.has(site.id) ||
        (site.awaitsWork && share(site) >= LEAST_AWAITING_SHARE),
    );
  }

  /** @param {Site} site */
  createRow(site) {
    const summary = siteSummary(site, this.ranks);
    summary.onclick = event => {
      event.preventDefault();
      this.change({ open: toggled(this.open, [site.id]) });
    };
    return element("details", "site", summary);
  }

  /** @param {Site[]} rest */
  createMoreButton(rest) {
    const [{ rank, totals }] = rest;
    const share = rank ? `${formatPercent(sumSites(rest), totals.ns)} in ` : "";
    const more = element("button", "more", `${share}${formatPlural(rest.length, "more site")}…`);
    more.onclick = () => {
      this.extraRows += MORE_ROWS;
      this.draw();
      const row = this.rows.get(rest[0]);
      if (row) /** @type {HTMLElement} */ (row.firstElementChild).focus();
    };
    return more;
  }

  draw() {
    this.rows = new Map(this.chooseSites().map(site => [site, this.createRow(site)]));
    fill(this.list, [...this.rows.values()]);
    const [, firstAwaiting] = [...this.rows].find(([site]) => site.awaitsWork) || [];
    if (firstAwaiting)
      firstAwaiting.before(element("h3", "", "Waiting for work, or for each other"));
    const rest = this.sites.filter(site => !this.rows.has(site));
    if (rest.length) this.list.append(this.createMoreButton(rest));
    this.openRows();
  }

  openRows() {
    this.rows.forEach((row, site) => {
      row.open = this.open.has(site.id);
      if (row.open && row.children.length === 1)
        row.append(siteBody(site, row.children[0], this.change));
    });
  }

  /** @param {Site[]} sites @param {Map<number, number>} ranks @param {Set<number>} open */
  show(sites, ranks, open) {
    const isDrawn =
      sites === this.sites && sites.every(site => this.rows.has(site) || !open.has(site.id));
    Object.assign(this, { sites, ranks, open });
    if (isDrawn) this.openRows();
    else this.draw();
  }
}

/** @param {Profile} profile @param {Change} change @returns {View} */
export function createSiteTable(profile, change) {
  const lists = ["#ranked", "#unranked-rows"].map(id => new SiteList(find(id), change));
  const [totalsChanged, openChanged] = [watchInputs(), watchInputs()];
  /** @type {Site[][]} */
  let [ranked, unranked] = [[], []];
  return (state, totals) => {
    if (!openChanged(totals, state.open)) return;
    if (totalsChanged(totals)) {
      ranked = rankSites(profile, state, totals);
      unranked = listSites(profile, totals, totals.unranked);
    }
    const numbered = ranked.filter(site => !site.awaitsWork);
    const ranks = new Map(numbered.map(site => [site.id, site.rank]));
    lists[0].show(ranked, ranks, state.open);
    lists[1].show(unranked, ranks, state.open);
    find("#scatter").textContent = profile.scatter;
    find("#scatter").hidden = !totals.whole || !profile.scatter;
    if (!ranked.length)
      fill(find("#ranked"), [element("p", "empty", "No sample matches the filters.")]);
    if (unranked.some(({ id }) => state.open.has(id) && !ranked.some(site => site.id === id)))
      find("#unranked").setAttribute("open", "");
    find("#unranked").hidden = !unranked.length;
    find("#unranked > summary").textContent =
      `Not ranked: on average ${formatThreads(sumSites(unranked) / totals.wallNs)} threads were ` +
      `idle or waited for others, at ${formatPlural(unranked.length, "site")}`;
  };
}
