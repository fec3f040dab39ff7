// A site's row, and the body under it.
import { copyButton } from "./clipboard.js";
import { element, find, meter, swatch } from "./dom.js";
import { formatCount, formatPercent, formatThreads } from "./format.js";
import { sampleOf } from "./profile.js";
import { describeCallers, describeHolders, splitSite } from "./site_details.js";
import { describeStack } from "./site_stack.js";

/**
 * The commonest, and how many others there are.
 * @param {{key: string}[]} names
 */
function nameCommonest([{ key }, ...others]) {
  return others.length ? `${key} and ${formatCount(others.length)} more` : key;
}

/**
 * Its processes' label, where the page has several.
 * @param {Site} site
 */
function describeLabel(site) {
  const { labels } = site.profile;
  if (!labels.length || !site.rank) return [];
  const names = splitSite(site, (_, group) => labels[group.pool]);
  return [element("span", "label", `[${nameCommonest(names)}] `)];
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
    element("span", "place", ...describeLabel(site), element("span", "where", values("where")[0])),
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
    const names = nameCommonest(splitSite(site, (_, group) => profile.pools[group.pool]));
    return [element("span", ""), element("span", "hint", names), threads];
  }
  const share = element(
    "span",
    "share",
    element("b", "", formatPercent(site.ns, totals.ns)),
    element("span", "hint", describeMargin(site)),
    meter(profile, sampleOf(profile, site.groups[0]).waitClass, site.ns / totals.ns),
  );
  return [element("span", "hint", site.awaitsWork ? "" : String(rank)), share, threads];
}

/** @param {Site} site @param {Map<number, number>} ranks by site */
export function siteSummary(site, ranks) {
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

/**
 * A row as plain text, with the very figures that the page shows.
 * @param {Site} site
 * @param {Element} summary
 */
function spellSite({ rank, ns, totals }, summary) {
  const texts = (/** @type {string} */ selector) =>
    [...summary.querySelectorAll(selector)].map(cell => cell.textContent).filter(Boolean);
  const share = rank ? texts(".share > *").join(" ") : "not ranked";
  const threads = `${formatThreads(ns / totals.wallNs)} threads`;
  const row = [share, threads, ...texts(".state, .place, .object")].join("  ");
  return [row, ...texts(".callers, .remark")].join("\n    ");
}

/** @param {Site} site @param {Element} summary @param {Change} change */
export function siteBody(site, summary, change) {
  const { caption, list, frame } = describeStack(site);
  const actions = element("div", "actions");
  if (frame) {
    const button = element("button", "", "Find in the flame graph");
    button.onclick = () => {
      change({ search: frame.file && frame.line ? frame.place : frame.name, zoom: null });
      find("#search").focus({ preventScroll: true });
      find("#flame").scrollIntoView();
    };
    actions.append(button);
  }
  const spellStack = () => [...list.children].map(item => `${item.textContent}`.trim()).join("\n");
  actions.append(
    copyButton("Copy site", () => `${spellSite(site, summary)}\n`),
    copyButton("Copy stack", () => `${spellStack()}\n`),
  );
  return element("div", "site-body", caption, list, actions);
}
