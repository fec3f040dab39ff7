// What an open site shows: its commonest stack.
import { element } from "./dom.js";
import { formatDuration, formatPercent, formatPlural } from "./format.js";
import { sampleOf, stackOf } from "./profile.js";
import { splitSite } from "./site_details.js";

/**
 * Where a frame's code is, and how sure that is.
 * @param {Frame} frame
 * @param {boolean} withLine
 */
export function describeSource(frame, withLine) {
  const source = frame.file && frame.line && withLine ? `${frame.file}:${frame.line}` : frame.file;
  const origin = frame.language || (!frame.nameless && frame.module);
  return [source, origin, frame.inlined && "inlined", frame.inferred && "inferred"]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Profile} profile @param {Sample} sample */
function listFrames(profile, sample) {
  const { frames, own } = stackOf(profile, sample);
  const list = element("ol", "stack");
  frames.forEach((frame, depth) => {
    const item = element(
      "li",
      depth === own ? "own" : frame.runtime ? "runtime" : "",
      frame.nameless ? frame.place : frame.name,
      " ",
      element("span", "hint", describeSource(frame, true)),
    );
    if (frame.language) item.dataset.language = frame.language;
    list.append(item);
  });
  if (sample.cut)
    list.append(element("li", "runtime", `[${frames.length ? "cut" : "no stack"}: ${sample.cut}]`));
  return list;
}

/** @param {Site} site */
export function describeStack(site) {
  const { profile, totals } = site;
  const stacks = splitSite(site, ({ stack }) => stack);
  const samples = site.groups.reduce((sum, group) => sum + totals.groupSamples[group], 0);
  const time = `${formatDuration(site.ns)} of thread time`;
  const amount = samples ? `${formatPlural(samples, "sample")}, ${time}.` : `${time}.`;
  const which =
    stacks.length > 1
      ? `Of its ${formatPlural(stacks.length, "stack")}, this one has ` +
        `${formatPercent(stacks[0].ns, site.ns)} of that time:`
      : "Its only stack:";
  const sample = sampleOf(profile, stacks[0].items[0]);
  const { frames, own } = stackOf(profile, sample);
  return {
    caption: element("p", "hint", sample.stack < 0 ? amount : `${amount} ${which}`),
    list: listFrames(profile, sample),
    frame: frames[own],
  };
}
