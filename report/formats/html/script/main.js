// Holds the filter, and shows each part of the page anew when it changes.
import { find } from "./dom.js";
import { createFilterBar } from "./filter_bar.js";
import { FlameGraph } from "./flame_graph.js";
import { createHistogram } from "./histogram.js";
import { createObjectTable } from "./object_table.js";
import { loadProfile } from "./profile.js";
import { createSiteTable } from "./site_table.js";
import { showSummary } from "./summary.js";
import { startTheme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { emptyFilter, sumProfile } from "./totals.js";

/** @param {Profile} profile */
function startViews(profile) {
  let filter = emptyFilter();
  let totals = sumProfile(profile, filter);
  let pending = 0;

  /**
   * Changes come faster than a large profile is summed, so only a frame's last one is.
   * @type {ChangeFilter}
   */
  function change(changes) {
    filter = { ...filter, ...changes };
    find("#views").setAttribute("aria-busy", "true");
    cancelAnimationFrame(pending);
    pending = requestAnimationFrame(() => {
      totals = sumProfile(profile, filter);
      show();
    });
  }

  find("#views").hidden = false;
  find("#listing").removeAttribute("open");
  showSummary(profile, totals);
  const timeline = new Timeline(profile, filter, change);
  const flameGraph = new FlameGraph(profile, totals);
  const views = [
    createFilterBar(profile, change),
    createHistogram(profile, change),
    createObjectTable(profile),
    createSiteTable(profile, name => flameGraph.search(name)),
  ];

  function show() {
    views.forEach(view => view(filter, totals));
    flameGraph.show(totals);
    timeline.show(filter);
    find("#views").setAttribute("aria-busy", "false");
  }

  addEventListener("resize", () => change({}));
  startTheme(show);
}

/** @type {Data} */
const data = JSON.parse(String(find("#data").textContent));
// With no samples the listing stays open, and says why.
if (data.threads.length) startViews(loadProfile(data));
else startTheme(() => {});
