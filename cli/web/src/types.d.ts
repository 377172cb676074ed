// The data that cli/src/html puts into the page. Numbers that index a table say which.

interface Page {
  job: Job;
  warnings: string[];
  advice: Advice[];
  sites: Site[];
  frames: Frame[];
  /** For each source file, the text of the lines near its calls, by line number. */
  sources: Record<number, string>[];
  ranks: Rank[];
  culprits: Culprit[];
  procedures: Procedure[];
  /** Sampled computation. The frames are innermost first, and none stands for all short stacks. */
  stacks: [seconds: number, frames: number[]][];
  threads: Thread[];
  files: FileUse[];
  regions: Region[];
  sizes: SizeClass[];
  /** Each cell is a square of `group` ranks: sender, receiver, messages, bytes. */
  matrix: { group: number; cells: Packed };
  /** `path` is the critical path: a rank, a start and an end for each stretch. */
  timeline: { nanoseconds: number; lanes: Packed; path: Packed };
  findings: Finding[];
}

/** Whole numbers as text: see packed.js. */
type Packed = string;
type Kind = "point-to-point" | "completion" | "collective" | "one-sided" | "file" | "other";
type Severity = "error" | "warning" | "remark";

interface Job {
  program: string;
  library: string;
  worldSize: number;
  hosts: string[];
  launchedMs: number;
  redacted: boolean;
  version: string;
  /** Of the rank that ran longest. */
  elapsedSeconds: number;
  /** The mean over ranks. */
  startAndEndSeconds: number;
  calls: number;
  bytesSent: number;
  /** The share of the run whose waits are known, from 0 to 1. */
  waitsCover: number;
  /** The waiting in the rest of the run, judging by the totals. */
  estimatedWaitSeconds: number;
  areWaitsEstimates: boolean;
  /** A sentence. */
  efficiency: string | null;
}

interface Advice {
  severity: Severity;
  label: string;
  title: string;
  detail: string;
  remedy: string;
  /** A sentence, or nothing for a fault. */
  saving: string;
  /** The panel that says more, or its row, such as `site-3`. */
  target: string;
}

interface Site {
  /** Its number in the JSON report. */
  index: number;
  function: string;
  binding: string;
  kind: Kind;
  /** Into `frames`, innermost first. */
  stack: number[];
  userDepth: number;
  ranks: string;
  calls: number;
  seconds: number;
  waitSeconds: number;
  transferSeconds: number;
  sent: number;
  received: number;
  sections: Section[];
}

/** A buffer that is not contiguous. */
interface Section {
  name: string;
  elementBytes: number;
  extents: number[];
  byteStrides: number[];
  /** The index of the first element that goes wrong, and code with a copy. */
  fault: { element: number | null; instead: string } | null;
  bytes: number;
}

interface Frame {
  procedure: string | null;
  place: string;
  /** Into `sources`. */
  source: number | null;
  line: number | null;
}

/** `host` is into `job.hosts`. Unknown time is in MPI, and may be waiting or not. */
type Rank = [
  rank: number,
  host: number,
  seconds: number,
  mpiSeconds: number,
  waitSeconds: number,
  unknownSeconds: number,
];

interface Culprit {
  rank: number;
  seconds: number;
  savingSeconds: number | null;
  isEstimate: boolean;
  /** A sentence about the worst of its delays. */
  cause: string;
  state: "computing" | "runnable" | "sleeping" | null;
  causes: Cause[];
}

interface Cause {
  seconds: number;
  /** Two that it lies between, one that it lies inside, or none. `site` is into `sites`. */
  calls: { function: string; site: number | null }[];
  /** Whether the second call stands before the first in the source. */
  wraps: boolean;
  /** What the rank ran there beyond the other ranks. */
  code: [frame: number, seconds: number][];
}

interface Procedure {
  name: string;
  /** Into `frames`: its longest line. */
  frame: number;
  seconds: number;
  least: number;
  most: number;
  rank: number;
}

type Thread = [
  rank: number,
  times: {
    thread: number | null;
    calls: number;
    mpi_seconds: number;
    running_seconds: number | null;
    runnable_seconds: number | null;
    sleeping_seconds: number | null;
  },
];

interface FileUse {
  name: string | null;
  access: "read" | "written";
  bytes: number;
  seconds: number;
  bytes_per_second: number | null;
}

interface Efficiency {
  parallel: number;
  load_balance: number;
  communication: number;
}

interface Region {
  path: string;
  efficiency: Efficiency | null;
  trips: number;
  seconds: number;
  mpiSeconds: number;
  waitSeconds: number;
  bytesSent: number;
}

/** Class 0 holds empty messages, and class n those of 2^(n-1) to 2^n - 1 bytes. */
type SizeClass = [sizeClass: number, messages: number, bytes: number];

interface Finding {
  name: string;
  severity: Severity;
  title: string;
  place: string;
  /** The whole diagnostic, as `mpilens check` prints it. */
  text: string;
}
