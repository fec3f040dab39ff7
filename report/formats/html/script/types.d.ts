// What page_data.c, page_findings.c and page_tables.c write. A number that names a row is -1 for none.

interface Data {
  version: string;
  host: string | null;
  startedAt: string | null;
  /** The command line selected only some of the samples. */
  narrowed: boolean;
  /** The options that did so, as they were typed. */
  selection: string | null;
  /** The listing's first sentences; or without shares, why there are none. */
  answer: string | null;
  hasShares: boolean;
  queueing: string | null;
  enoughPauses: number;
  weightOne: number;
  idleRule: IdleRule;
  /** As the listing writes it, or empty. */
  budget: string;
  deadlocks: Deadlock[];
  /** Longest first. */
  stalls: Stall[];
  notes: string[];
  classes: { name: string; label: string; activity: string }[];
  /** By site: the listing's 95% interval, and its remark on an unbroken wait. */
  rankedSites: { awaitsWork: boolean; margin: string; unbroken: string | null }[];
  /** The function that has much of the time, in many small sites. */
  scatter: string | null;
  /** By run. Pauses are numbered through one run after another. */
  pauseCounts: number[];
  pauses: string;
  threads: (ThreadFacts & Record<TrackName, string>)[];
  pools: string[];
  groups: Group[];
  holdings: Holding[];
  samples: Sample[];
  stacks: [frame: number, parent: number][];
  frames: Frame[];
}

interface Deadlock {
  heading: string;
  range: Bounds;
  members: { thread: number; site: number; who: string; where: string; wait: string }[];
}

interface Stall {
  thread: number;
  range: Bounds;
  isOpen: boolean;
  /** A time of day, or empty. */
  began: string;
  waitClass: number;
  where: string;
}

interface ThreadFacts {
  name: string;
  /** What it is shown as. */
  title: string;
  /** Its process's. */
  label: string;
  /** For threads that were too brief to read. Its id is made up. */
  isStandIn: boolean;
  /** Not 0 for a seat: how many waiting goroutines it counts for. */
  tasks: number;
  pid: number;
  tid: number;
  run: number;
  pool: number;
  firstWakes: number;
}

/**
 * The ids in `held` and `awaited` are groups, as in `stays`. Those in `wakes` are 1 where the thread
 * had run and else 0, and those in `cpu` are microseconds for each pause. `weights` has the factors
 * of weigher.h, and `unseen` the group that gets what a pause's factor takes away. `presence` has
 * all its pauses, selected or not, with 1 where a factor gives away time like that. `path`
 * has its stays on a launch's critical path.
 */
type TrackName =
  | "stays" | "holdings" | "weights" | "unseen" | "presence" | "path"
  | "held" | "awaited" | "wakes" | "cpu";

/** What the command line asked for, and the limits of idle.h. */
interface IdleRule {
  ranksAll: boolean;
  ranksJoins: boolean;
  wakesPerSecond: number;
  ticksPerSecond: number;
  tickingCpuShare: number;
  settledNs: number;
  mostAwaited: number;
  leastActive: number;
  leastTicking: number;
}

/** One pool's time in one sample; or one thread's, if that may be idle. */
interface Group {
  pool: number;
  sample: number;
  /** Over the whole page. */
  ranked: boolean;
  idleTest: number;
  thread: number;
}

/** A group's time while its holder did one thing. */
interface Holding {
  group: number;
  /** Samples: the holder's, and that of the thread which the holder waits for in the end. */
  holder: number;
  root: number;
  /** The holder's label, if it is in another process. */
  command: string | null;
  /** It waits for a reply, a lock or data, and not for work or a child. */
  isOwed: boolean;
  /** What to call the holder, or why none is known. */
  words: string | null;
}

interface Sample {
  waitClass: number;
  isTimerOrEvent: boolean;
  isParking: boolean;
  site: number;
  stack: number;
  siteStack: number;
  state: string;
  where: string;
  /** Of a site without a name. */
  address: string | null;
  object: string;
  bundle: string | null;
  call: string | null;
  wchan: string | null;
  cut: string | null;
}

interface Frame {
  /** If it is nameless, its function's address; `place` then has its own. */
  name: string;
  nameless: boolean;
  language: string | null;
  short: string;
  place: string;
  file: string | null;
  line: number;
  module: string | null;
  inlined: boolean;
  inferred: boolean;
  runtime: boolean;
}

// What the script makes of it.

/** Triples of a first pause, the pause after the last, and an id. */
type Track = Uint32Array;

type Thread = ThreadFacts & Record<TrackName, Track>;

/** In nanoseconds. `clock[n]` is the weight of all pauses before pause n. */
interface Pauses {
  starts: Float64Array;
  ends: Float64Array;
  clock: Float64Array;
}

interface Profile extends Omit<Data, "threads" | "pauses"> {
  threads: Thread[];
  /** By pool: its processes' label. Empty if all have the same. */
  labels: string[];
  pauses: Pauses;
  /** Each run's first pause, and the one after its last. */
  runs: Bounds[];
  /** From the first pause's start to the last one's end. */
  extent: Bounds;
}

type Bounds = [from: number, to: number];

/** An empty set selects all. */
interface Filter {
  pattern: string;
  picked: Set<Thread>;
  classes: Set<number>;
  range: Bounds | null;
  idle: boolean;
}

/** All that the address holds. */
interface State extends Filter, FlameOptions {
  /** The times that the timeline is zoomed to. */
  magnified: Bounds | null;
  byThread: boolean;
  /** The flame graph's zoomed box: a group whose path leads through it, and its depth. */
  zoom: [group: number, depth: number] | null;
  search: string;
  /** Sites. */
  open: Set<number>;
}

/**
 * A step is a new entry in the browser's history. Typing makes one entry until the field is left.
 * A preview makes none.
 */
type Manner = "step" | "typing" | "preview";

type Change = (changes: Partial<State>, manner?: Manner) => void;

/** The sums of what a filter selects. */
interface Sums {
  groupNs: Float64Array;
  groupSamples: Float64Array;
  holdingNs: Float64Array;
  /** By run: the pauses within the range. */
  runs: Bounds[];
  pauses: number;
  wallNs: number;
  threads: Thread[];
}

interface Totals extends Sums {
  /** The groups that percentages are of, and the other selected ones. */
  ranked: number[];
  unranked: number[];
  classNs: Float64Array;
  ns: number;
  samples: number;
  /** No filter is set, so the listing's figures apply. */
  whole: boolean;
  /** By group, within a filter. */
  isIdle: (group: number) => boolean;
  /** Nothing selected was active, so idle time is ranked. */
  onlyIdle: boolean;
}

/** A part of the page. */
type View = (state: State, totals: Totals) => void;

interface Site {
  profile: Profile;
  totals: Totals;
  id: number;
  groups: number[];
  ns: number;
  /** From 1; 0 if it is not ranked. */
  rank: number;
  awaitsWork: boolean;
}

/** One level of a flame graph's path. */
interface Step {
  key: string;
  label: string;
  name: string;
  detail: string;
  isMark: boolean;
  /** Null for a mark. Steps with one key may be different lines of a function. */
  frame: Frame | null;
}

interface FlameNode {
  step: Step;
  parent: FlameNode | null;
  depth: number;
  groups: number[];
  ns: number;
  classNs: number[];
}

interface FlameOptions {
  inverted: boolean;
  lines: boolean;
  runtime: boolean;
}

interface Lane {
  name: string;
  detail: string;
  track: "stays" | "path";
  threads: Thread[];
}
