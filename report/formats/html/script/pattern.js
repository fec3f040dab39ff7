// What is typed into a search field: text to find in any letter case, or a /regular expression/.

/**
 * Null for a regular expression that is not valid.
 * @param {string} typed
 * @returns {((name: string) => boolean) | null}
 */
export function compilePattern(typed) {
  const pattern = typed.trim();
  const [, source, flags] = pattern.match(/^\/(.+)\/([gimsu]*)$/) || [];
  try {
    // With g, each test would start where the last one ended.
    const expression = source
      ? new RegExp(source, flags.replace("g", ""))
      : new RegExp(spellText(pattern), "i");
    return name => expression.test(name);
  } catch (error) {
    return null;
  }
}

/**
 * As a regular expression, in which "a.c:1" is not found in "a.c:12".
 * @param {string} text
 */
function spellText(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + (/\.\w+:\d+$/.test(text) ? "(?!\\d)" : "");
}

/**
 * Numbers are threads' ids, as with -t. A thread that goes by its process's label is found by that.
 * @param {Profile} profile
 * @param {string} typed
 */
export function matchThreads(profile, typed) {
  if (/^[\s,]*\d[\d\s,]*$/.test(typed)) {
    const ids = (typed.match(/\d+/g) || []).map(Number);
    return profile.threads.filter(({ tid }) => ids.includes(tid));
  }
  const matches = compilePattern(typed);
  return profile.threads.filter(
    ({ name, title, label }) => matches && (matches(name) || (title === label && matches(title))),
  );
}
