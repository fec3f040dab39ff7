// What is typed into a search field: text to find in any letter case, or a /regular expression/.

/**
 * Null for a regular expression that is not valid.
 * @param {string} typed
 * @returns {((name: string) => boolean) | null}
 */
export function compilePattern(typed) {
  const pattern = typed.trim();
  if (!/^\/.+\/$/.test(pattern)) {
    const lower = pattern.toLowerCase();
    return name => name.toLowerCase().includes(lower);
  }
  try {
    const expression = new RegExp(pattern.slice(1, -1));
    return name => expression.test(name);
  } catch (error) {
    return null;
  }
}

/**
 * A number is a thread's or process's id.
 * @param {Profile} profile
 * @param {string} typed
 */
export function matchThreads(profile, typed) {
  if (/^\s*\d+\s*$/.test(typed)) {
    return profile.threads.filter(({ tid, pid }) => tid === Number(typed) || pid === Number(typed));
  }
  const matches = compilePattern(typed);
  return profile.threads.filter(thread => matches && matches(thread.name));
}
