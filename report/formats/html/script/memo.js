// Spares a part of the page from being made anew while what it shows is the same.

/** Gives a function that tells whether its arguments differ from those of its last call. */
export function watchInputs() {
  /** @type {unknown[] | null} */
  let latest = null;
  return (/** @type {unknown[]} */ ...inputs) => {
    const before = latest;
    latest = inputs;
    return !before || inputs.some((input, index) => input !== before[index]);
  };
}
