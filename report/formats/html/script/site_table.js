// The ranked sites, and under them those that are not ranked.
import { element, fill, find, meter, swatch } from "./dom.js";
import { formatCount, formatPercent, formatPlural, formatThreads } from "./format.js";
import { framesOf, sampleOf } from "./profile.js";
import { describeCallers, describeHolders, describeStack } from "./site_details.js";
import { sumBy } from "./totals.js";

const FIRST_ROWS = 6;
const LEAST_FIRST_SHARE = 0.01;
const MORE_ROWS = 25;

/** @param {Profile} profile @param {Totals} totals @param {number[]} groups @returns {Site[]} */
function rankSites(profile, totals, groups) {
  return sumBy(
    groups,
    group => sampleOf(profile, group).site,
    group => totals.groupNs[group],
  ).map(({ key, items, ns }) => ({ id: key, groups: items, ns }));
}

/**
 * The interval's wider side, which is known only without filters.
 * @param {Profile} profile
 * @param {Totals} totals
 * @param {Site} site
 */
function describeMargin(profile, totals, site) {
  if (site.groups.length === 1 && totals.groupSamples[site.groups[0]] === 1) return "once";
  return totals.whole && !profile.rankedSites[site.id].unbroken
    ? profile.rankedSites[site.id].margin
    : "";
}

/**
 * The commonest state, line and object.
 * @param {Profile} profile
 * @param {Totals} totals
 * @param {Site} site
 */
function describeSite(profile, totals, site) {
  const values = (/** @type {"state" | "where" | "object" | "wchan"} */ field) =>
    sumBy(
      site.groups,
      group => sampleOf(profile, group)[field],
      group => totals.groupNs[group],
    ).map(({ key }) => key || "");
  const { waitClass } = sampleOf(profile, site.groups[0]);
  const [object, ...others] = values("object");
  const [wchan] = values("wchan");
  const more = object && others.length && profile.classes[waitClass].name !== "running";
  return [
    element("span", "state", swatch(profile, waitClass), values("state")[0]),
    element("span", "where", values("where")[0]),
    element(
      "span",
      "object",
      object,
      more ? ` and ${formatCount(others.length)} more` : "",
      wchan && ` [${wchan}]`,
    ),
  ];
}

/**
 * @param {Profile} profile
 * @param {Totals} totals
 * @param {Site} site
 * @param {number} rank 0 for none
 */
function describeShare(profile, totals, site, rank) {
  const threads = element("span", "threads", formatThreads(site.ns / totals.wallNs));
  if (!rank) {
    const pools = sumBy(
      site.groups,
      group => profile.groups[group].pool,
      group => totals.groupNs[group],
    );
    const names =
      profile.pools[pools[0].key] + (pools.length > 1 ? ` and ${pools.length - 1} more` : "");
    return [element("span", ""), element("span", "hint", names), threads];
  }
  const share = element(
    "span",
    "share",
    element("b", "", formatPercent(site.ns, totals.ns)),
    element("span", "hint", describeMargin(profile, totals, site)),
    meter(profile, sampleOf(profile, site.groups[0]).waitClass, site.ns / totals.ns),
  );
  return [element("span", "hint", String(rank)), share, threads];
}

/**
 * @param {Profile} profile
 * @param {Totals} totals
 * @param {Site} site
 * @param {number} rank
 * @param {Map<number, number>} ranks by site
 */
function siteSummary(profile, totals, site, rank, ranks) {
  const unbroken = rank && totals.whole && profile.rankedSites[site.id].unbroken;
  return element(
    "summary",
    "site-row",
    ...describeShare(profile, totals, site, rank),
    ...describeSite(profile, totals, site),
    ...describeCallers(profile, totals, site),
    ...(unbroken ? [element("span", "remark", unbroken)] : []),
    ...describeHolders(profile, totals, site, ranks),
  );
}

/**
 * @param {Profile} profile
 * @param {Totals} totals
 * @param {Site} site
 * @param {(name: string) => void} search
 */
function siteBody(profile, totals, site, search) {
  const body = element("div", "site-body", ...describeStack(profile, totals, site));
  const [frame] = framesOf(profile, sampleOf(profile, site.groups[0]).siteStack);
  if (frame) {
    const button = element("button", "", "Find in the flame graph");
    button.onclick = () => search(frame.name);
    body.append(button);
  }
  return body;
}

/**
 * One list of sites, which remembers how many it shows and which are open.
 * @param {Profile} profile
 * @param {HTMLElement} list
 * @param {boolean} ranked
 * @param {(name: string) => void} search
 */
function createSiteList(profile, list, ranked, search) {
  const open = new Set();
  let extraRows = 0;
  /** @param {Totals} totals @param {Site[]} sites @param {Map<number, number>} ranks */
  return function show(totals, sites, ranks) {
    const large = sites.filter(site => !ranked || site.ns >= LEAST_FIRST_SHARE * totals.ns).length;
    const limit = Math.min(large || FIRST_ROWS, FIRST_ROWS) + extraRows;
    fill(
      list,
      sites.slice(0, limit).map((site, index) => {
        const row = element(
          "details",
          "site",
          siteSummary(profile, totals, site, ranked ? index + 1 : 0, ranks),
        );
        row.ontoggle = () => {
          if (row.open) open.add(site.id);
          else open.delete(site.id);
          if (row.children.length === 1) row.append(siteBody(profile, totals, site, search));
        };
        row.open = open.has(site.id);
        return row;
      }),
    );
    if (sites.length <= limit) return;
    const restNs = sites.slice(limit).reduce((sum, site) => sum + site.ns, 0);
    const rest = formatPlural(sites.length - limit, "more site");
    const more = element(
      "button",
      "more",
      ranked ? `${formatPercent(restNs, totals.ns)} in ${rest}…` : `${rest}…`,
    );
    more.onclick = () => {
      extraRows += MORE_ROWS;
      show(totals, sites, ranks);
      list.querySelectorAll("summary")[limit].focus();
    };
    list.append(more);
  };
}

/**
 * @param {Profile} profile
 * @param {(name: string) => void} search of the flame graph
 * @returns {View}
 */
export function createSiteTable(profile, search) {
  const showRanked = createSiteList(profile, find("#ranked"), true, search);
  const showUnranked = createSiteList(profile, find("#unranked-rows"), false, search);
  return (_, totals) => {
    const ranked = rankSites(profile, totals, totals.ranked);
    const unranked = rankSites(profile, totals, totals.unranked);
    const ranks = new Map(ranked.map((site, index) => [site.id, index + 1]));
    showRanked(totals, ranked, ranks);
    showUnranked(totals, unranked, ranks);
    if (!ranked.length)
      find("#ranked").append(element("p", "empty", "No sample matches the filters."));
    const unrankedNs = unranked.reduce((sum, site) => sum + site.ns, 0);
    find("#unranked").hidden = !unranked.length;
    find("#unranked > summary").textContent =
      `Not ranked: ${formatThreads(unrankedNs / totals.wallNs)} threads that were idle or waited ` +
      `for others, at ${formatPlural(unranked.length, "site")}`;
  };
}
