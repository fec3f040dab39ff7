// The ranked sites, and under them those that are not ranked.
import { element, fill, find, meter, swatch } from "./dom.js";
import { formatCount, formatPercent, formatPlural, formatThreads } from "./format.js";
import { framesOf, sampleOf } from "./profile.js";
import { describeCallers, describeHolders, describeStack, splitSite } from "./site_details.js";
import { sumBy } from "./totals.js";

const FIRST_ROWS = 6;
const LEAST_FIRST_SHARE = 0.01;
const MORE_ROWS = 25;

/** @param {Profile} profile @param {Totals} totals @param {boolean} ranked @returns {Site[]} */
function listSites(profile, totals, ranked) {
  return sumBy(
    ranked ? totals.ranked : totals.unranked,
    group => sampleOf(profile, group).site,
    group => totals.groupNs[group],
  ).map(({ key, items, ns }, index) => {
    return { profile, totals, id: key, groups: items, ns, rank: ranked ? index + 1 : 0 };
  });
}

/**
 * The interval's wider side, which is known only without filters.
 * @param {Site} site
 */
function describeMargin({ profile, totals, id, groups }) {
  if (groups.length === 1 && totals.groupSamples[groups[0]] === 1) return "once";
  return totals.whole && !profile.rankedSites[id].unbroken ? profile.rankedSites[id].margin : "";
}

/**
 * The commonest state, line and object.
 * @param {Site} site
 */
function describeSite(site) {
  const { profile } = site;
  const values = (/** @type {"state" | "where" | "object" | "wchan"} */ field) =>
    splitSite(site, sample => sample[field]).map(({ key }) => key || "");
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

/** @param {Site} site */
function describeShare(site) {
  const { profile, totals, rank } = site;
  const threads = element("span", "threads", formatThreads(site.ns / totals.wallNs));
  if (!rank) {
    const pools = splitSite(site, (_, group) => group.pool);
    const names =
      profile.pools[pools[0].key] + (pools.length > 1 ? ` and ${pools.length - 1} more` : "");
    return [element("span", ""), element("span", "hint", names), threads];
  }
  const share = element(
    "span",
    "share",
    element("b", "", formatPercent(site.ns, totals.ns)),
    element("span", "hint", describeMargin(site)),
    meter(profile, sampleOf(profile, site.groups[0]).waitClass, site.ns / totals.ns),
  );
  return [element("span", "hint", String(rank)), share, threads];
}

/** @param {Site} site @param {Map<number, number>} ranks by site */
function siteSummary(site, ranks) {
  const unbroken = site.rank && site.totals.whole && site.profile.rankedSites[site.id].unbroken;
  return element(
    "summary",
    "site-row",
    ...describeShare(site),
    ...describeSite(site),
    ...describeCallers(site),
    ...(unbroken ? [element("span", "remark", unbroken)] : []),
    ...describeHolders(site, ranks),
  );
}

/** @param {Site} site @param {(name: string) => void} search */
function siteBody(site, search) {
  const body = element("div", "site-body", ...describeStack(site));
  const [frame] = framesOf(site.profile, sampleOf(site.profile, site.groups[0]).siteStack);
  if (frame) {
    const button = element("button", "", "Find in the flame graph");
    button.onclick = () => search(frame.name);
    body.append(button);
  }
  return body;
}

/**
 * One list of sites, which remembers how many it shows and which are open.
 * @param {HTMLElement} list
 * @param {boolean} ranked
 * @param {(name: string) => void} search
 */
function createSiteList(list, ranked, search) {
  const open = new Set();
  let extraRows = 0;
  /** @param {Totals} totals @param {Site[]} sites @param {Map<number, number>} ranks */
  return function show(totals, sites, ranks) {
    const large = sites.filter(site => !ranked || site.ns >= LEAST_FIRST_SHARE * totals.ns).length;
    const limit = Math.min(large || FIRST_ROWS, FIRST_ROWS) + extraRows;
    fill(
      list,
      sites.slice(0, limit).map(site => {
        const row = element("details", "site", siteSummary(site, ranks));
        row.ontoggle = () => {
          if (row.open) open.add(site.id);
          else open.delete(site.id);
          if (row.children.length === 1) row.append(siteBody(site, search));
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
  const showRanked = createSiteList(find("#ranked"), true, search);
  const showUnranked = createSiteList(find("#unranked-rows"), false, search);
  return (_, totals) => {
    const ranked = listSites(profile, totals, true);
    const unranked = listSites(profile, totals, false);
    const ranks = new Map(ranked.map(site => [site.id, site.rank]));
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
