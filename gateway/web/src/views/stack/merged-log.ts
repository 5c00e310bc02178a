/** The latest lines of a stack's runs, merged in time. It has no I/O: it says what to read, and is given the answers. */

import type { LastLines, Run, Tail, TimedLine } from "../../contracts";
import { formatOutcome } from "../../format";

/** The processes have equal shares of these, so that a flood from one leaves the lines of the others. */
const MAX_LINES = 5000;
const LINES_PER_READ = 1000;

export interface LogLine extends TimedLine {
  key: number;
  process: string;
  /** termbus says this, and not the process. */
  notice: boolean;
}

interface Reader {
  next: number;
  unfinished: LogLine | null;
  done: boolean;
}

export class MergedLog {
  private readonly finished = new Map<string, LogLine[]>();
  private readonly readers = new Map<string, Reader>();
  private lastKey = 0;

  get lines(): LogLine[] {
    const unfinished = [...this.readers.values()].flatMap((reader) => reader.unfinished ?? []);
    return [...this.finished.values(), unfinished].flat().sort(byTime);
  }

  /** Those of the runs that may have lines not yet read, each with the request for them. */
  unread(runs: Run[]): [Run, Tail][] {
    const open = runs.filter(({ id, status }) => status !== "queued" && !this.readers.get(id)?.done);
    // More than its share would be read only to be dropped.
    const lines = Math.min(Math.ceil(MAX_LINES / open.length), LINES_PER_READ);
    return open.map((run) => [run, { id: run.id, since: this.readers.get(run.id)?.next ?? 0, lines }]);
  }

  /** `run` is as it was before the request, so if it had ended then, these are its last lines. Says if any was new. */
  add(run: Run, { lines, unfinished, next, skipped }: LastLines): boolean {
    const process = run.process ?? run.name;
    const lineOf = (line: TimedLine, notice = false) => ({ ...line, key: ++this.lastKey, process, notice });
    const before = this.readers.get(run.id);
    const done = run.ended_at !== null;
    if (!done && before?.next === next && before.unfinished?.text === unfinished?.text) return false;
    const first = lines[0] ?? unfinished;
    const added = [
      ...(skipped && first ? [lineOf({ time: first.time, text: "Some lines are left out here" }, true)] : []),
      ...[...lines, ...(done && unfinished ? [unfinished] : [])].map((line) => lineOf(line)),
      ...(done ? [lineOf({ time: run.ended_at!, text: formatOutcome(run) }, true)] : []),
    ];
    this.readers.set(run.id, { next, unfinished: unfinished && !done ? lineOf(unfinished) : null, done });
    this.finished.set(process, [...(this.finished.get(process) ?? []), ...added].sort(byTime));
    for (const kept of this.finished.values()) kept.splice(0, kept.length - Math.floor(MAX_LINES / this.finished.size));
    return true;
  }
}

const byTime = (a: LogLine, b: LogLine) => a.time - b.time;
