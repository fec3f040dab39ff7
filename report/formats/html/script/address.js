// Keeps the state in the address, and so in the browser's history.
import { readFragment, writeFragment } from "./state.js";

export class Address {
  /** @param {Profile} profile @param {(state: State) => void} onVisit */
  constructor(profile, onVisit) {
    this.profile = profile;
    this.isTyping = false;
    document.addEventListener("focusout", () => (this.isTyping = false));
    addEventListener("popstate", () => {
      this.isTyping = false;
      onVisit(this.read());
    });
  }

  read() {
    return readFragment(this.profile, location.hash.slice(1));
  }

  /** @param {State} state */
  linkTo(state) {
    const link = new URL(location.href);
    link.hash = writeFragment(this.profile, state);
    return link.href;
  }

  /** @param {State} state @param {Manner} manner */
  write(state, manner) {
    const link = this.linkTo(state);
    if (manner === "preview" || link === location.href) return;
    try {
      if (manner === "typing" && this.isTyping) history.replaceState(null, "", link);
      else history.pushState(null, "", link);
    } catch (error) {
      // A sandboxed frame may not have a history, and browsers ration it. The page still works.
    }
    this.isTyping = manner === "typing";
  }
}
