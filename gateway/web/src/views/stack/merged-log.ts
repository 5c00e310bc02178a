/** The latest lines of a stack's runs, merged in time. It has no I/O: it says what to read, and is given the answers. */

import type { LastLines, Run, Tail, TimedLine } from "../../contracts";
import { formatOutcome } from "../../format";

export const MAX_LINES = 5000;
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
  private finished: LogLine[] = [];
  private readonly readers = new Map<string, Reader>();
  private lastKey = 0;

  get lines(): LogLine[] {
    return [...this.finished, ...[...this.readers.values()].flatMap((reader) => reader.unfinished ?? [])].sort(byTime);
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
    const lineOf = (line: TimedLine, notice = false) => ({
      ...line,
      key: ++this.lastKey,
      process: run.process ?? run.name,
      notice,
    });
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
    this.finished = [...this.finished, ...added].sort(byTime).slice(-MAX_LINES);
    return true;
  }
}

const byTime = (a: LogLine, b: LogLine) => a.time - b.time;
