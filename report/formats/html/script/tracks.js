// Unpacks the timeline that track.c packed.

/** @param {string} text base64 of LEB128 numbers */
function unpackNumbers(text) {
  const bytes = atob(text);
  const numbers = new Float64Array(bytes.length);
  let count = 0;
  let scale = 1;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes.charCodeAt(at);
    // Shifts would stop at 32 bits, which is four seconds of nanoseconds.
    numbers[count] += (byte & 0x7f) * scale;
    if (byte & 0x80) {
      scale *= 0x80;
    } else {
      scale = 1;
      count++;
    }
  }
  return numbers.subarray(0, count);
}

/** @param {string} text @returns {Track} */
export function unpackTrack(text) {
  const track = new Uint32Array(unpackNumbers(text));
  for (let at = 0; at < track.length; at += 3) {
    track[at] += at ? track[at - 2] : 0;
    track[at + 1] += track[at];
  }
  return track;
}

/** @param {string} text @returns {Pauses} */
export function unpackPauses(text) {
  const numbers = unpackNumbers(text);
  const count = numbers.length / 2;
  const starts = new Float64Array(count);
  const ends = new Float64Array(count);
  const clock = new Float64Array(count + 1);
  let end = 0;
  for (let pause = 0; pause < count; pause++) {
    const length = numbers[2 * pause + 1];
    starts[pause] = numbers[2 * pause] ? numbers[2 * pause] - 1 : end;
    end = ends[pause] = starts[pause] + length;
    clock[pause + 1] = clock[pause] + length;
  }
  return { starts, ends, clock };
}

/**
 * Visits what a track has within some pauses.
 * @param {Track} track
 * @param {Bounds} pauses
 * @param {Float64Array} clock
 * @param {(id: number, ns: number, pauses: number, first: number) => void} visit
 */
export function walkTrack(track, [low, high], clock, visit) {
  for (let at = 0; at < track.length && track[at] < high; at += 3) {
    const first = Math.max(track[at], low);
    const end = Math.min(track[at + 1], high);
    if (first < end) visit(track[at + 2], clock[end] - clock[first], end - first, first);
  }
}
