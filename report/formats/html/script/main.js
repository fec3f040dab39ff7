// Holds the state, and shows each part of the page anew when it changes.
import { Address } from "./address.js";
import { createChainTable } from "./chain_table.js";
import { find } from "./dom.js";
import { createFilterBar } from "./filter_bar.js";
import { FlameGraph } from "./flame_graph.js";
import { createHistogram } from "./histogram.js";
import { showDeadlocks, showStalls } from "./incidents.js";
import { watchInputs } from "./memo.js";
import { createObjectTable } from "./object_table.js";
import { loadProfile } from "./profile.js";
import { createSiteTable } from "./site_table.js";
import { emptyFilter } from "./state.js";
import { showAnswer, showSummary } from "./summary.js";
import { startTheme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { narrows, sumProfile } from "./totals.js";

/**
 * A link opens on what it was made to show. A reload keeps its place.
 * @param {State} state
 */
function scrollToSubject({ zoom, search, open }) {
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  const subject = zoom || search ? find("#flame") : open.size && find(".site[open]");
  if (subject && visit.type === "navigate") subject.scrollIntoView({ block: "nearest" });
}

/** @param {Profile} profile @param {Change} change @param {Address} address @returns {View[]} */
function createViews(profile, change, address) {
  const [timeline, flameGraph] = [new Timeline(profile, change), new FlameGraph(profile, change)];
  return [
    state => (find("#scope").hidden = !narrows(state)),
    createFilterBar(profile, change, state => address.linkTo(state)),
    createHistogram(profile, change),
    createChainTable(profile, change),
    createObjectTable(profile),
    createSiteTable(profile, change),
    (state, totals) => flameGraph.show(state, totals),
    (state, totals) => timeline.show(state, totals),
  ];
}

/** @param {Profile} profile */
function startViews(profile) {
  const address = new Address(profile, visited => change(visited, "preview"));
  const filterChanged = watchInputs();
  let state = address.read();
  let totals = sumProfile(profile, emptyFilter());
  let pending = 0;

  /**
   * Changes come faster than a large profile is summed, so only a frame's last one is.
   * @type {Change}
   */
  function change(changes, manner = "step") {
    state = { ...state, ...changes };
    if (!state.range && manner !== "preview") state.magnified = null;
    address.write(state, manner);
    find("#views").setAttribute("aria-busy", "true");
    cancelAnimationFrame(pending);
    pending = requestAnimationFrame(show);
  }

  const whole = totals;
  find("#views").hidden = false;
  find("#listing").removeAttribute("open");
  showSummary(profile, whole);
  showDeadlocks(profile, change);
  showStalls(profile, change);
  const views = createViews(profile, change, address);

  function show() {
    if (filterChanged(state.pattern, state.picked, state.classes, state.range, state.idle))
      totals = narrows(state) || state.idle ? sumProfile(profile, state) : whole;
    views.forEach(view => view(state, totals));
    find("#views").setAttribute("aria-busy", "false");
  }

  addEventListener("resize", () => change({}, "preview"));
  startTheme(show);
  scrollToSubject(state);
}

/** @type {Data} */
const data = JSON.parse(String(find("#data").textContent));
showAnswer(data);
if (data.hasShares && data.threads.length) startViews(loadProfile(data));
else startTheme(() => {});
