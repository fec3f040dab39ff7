// Deadlocks and stalls. A click on one selects its threads and its time.
import { describeActivity, element, find } from "./dom.js";
import { formatDuration, formatMoment, formatPlural } from "./format.js";
import { nameThread } from "./profile.js";
import { emptyFilter } from "./state.js";

const FIRST_INCIDENTS = 3;
const FIRST_MEMBERS = 8;

/**
 * The first few, and a button for the rest.
 * @param {HTMLElement[]} rows
 * @param {number} shown
 * @param {string} noun
 */
function foldRows(rows, shown, noun) {
  const rest = rows.slice(shown);
  if (rest.length < 2) return rows;
  const more = element("button", "more", `${formatPlural(rest.length, noun)}…`);
  more.onclick = () => {
    more.replaceWith(...rest);
    (rest[0].querySelector("button") || rest[0]).focus();
  };
  return [...rows.slice(0, shown), more];
}

/**
 * It is disabled if the command line left out all of those threads.
 * @param {Profile} profile
 * @param {Change} change
 * @param {{threads: number[], range: Bounds, sites: number[]}} incident
 * @param {(Node | string)[]} words
 */
function incidentButton(profile, change, { threads, range, sites }, words) {
  const button = element("button", "incident", ...words);
  const picked = new Set(threads.filter(row => row >= 0).map(row => profile.threads[row]));
  button.disabled = !picked.size;
  button.onclick = () => {
    const times = range[0] < range[1] ? range : null;
    change({ ...emptyFilter(), picked, range: times, magnified: null, open: new Set(sites) });
    find("#timeline").scrollIntoView({ block: "nearest" });
  };
  return button;
}

/** @param {Profile} profile @param {Change} change */
export function showDeadlocks(profile, change) {
  const rows = profile.deadlocks.map(({ heading, range, members }) => {
    /** @param {Deadlock["members"]} some @param {(Node | string)[]} words */
    const choose = (some, ...words) => {
      const [threads, sites] = [some.map(each => each.thread), some.map(each => each.site)];
      return incidentButton(profile, change, { threads, range, sites }, words);
    };
    const lines = members.map(member =>
      choose([member], `${member.who} at `, element("code", "", member.where), ` ${member.wait}`),
    );
    const title = choose(members, element("b", "", heading));
    return element("div", "", title, ...foldRows(lines, FIRST_MEMBERS, "more thread"));
  });
  find("#deadlocks").append(...foldRows(rows, FIRST_INCIDENTS, "more deadlock"));
  find("#deadlocks").hidden = !rows.length;
}

/** @param {Profile} profile @param {Change} change */
export function showStalls(profile, change) {
  const rows = profile.stalls
    .filter(({ thread }) => thread >= 0)
    .map(({ thread, range, isOpen, began, waitClass, where }) => {
      return incidentButton(profile, change, { threads: [thread], range, sites: [] }, [
        `At ${formatMoment(range[0])}${began && ` (${began})`}, `,
        `${nameThread(profile.threads[thread])} stalled for `,
        element("b", "", `${isOpen ? "at least " : ""}${formatDuration(range[1] - range[0])}`),
        ", ",
        ...describeActivity(profile, waitClass, where),
        ".",
      ]);
    });
  find("#stalls").append(...foldRows(rows, FIRST_INCIDENTS, "shorter stall"));
  find("#stalls").hidden = !rows.length;
}
