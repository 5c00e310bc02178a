import { expect, test } from "vitest";
import type { LastLines, Run } from "../src/contracts";
import { MergedLog } from "../src/views/stack/merged-log";

const runOf = (process: string, fields = {}) =>
  ({ id: process, process, status: "running", ended_at: null, ...fields }) as Run;
const answer = (time: number, texts: string[], fields: Partial<LastLines> = {}): LastLines => ({
  lines: texts.map((text) => ({ time, text })),
  unfinished: null,
  next: time,
  skipped: false,
  ...fields,
});
const textsOf = (log: MergedLog) => log.lines.map(({ text }) => text);

test("lines merge in time, an unfinished one shows once, and an ended run is read a last time", () => {
  const log = new MergedLog();
  const half = answer(2, ["second"], { unfinished: { time: 2, text: "ha" } });
  log.add(runOf("api"), half);
  log.add(runOf("db"), answer(1, ["first"]));
  expect(log.add(runOf("api"), { ...half, lines: [] })).toBe(false);
  expect(textsOf(log)).toEqual(["first", "second", "ha"]);

  const ended = runOf("api", { status: "stopped", ended_at: 4 });
  expect(log.unread([ended])[0]?.[1].since).toBe(2);
  log.add(ended, answer(3, ["half"]));
  expect(textsOf(log)).toEqual(["first", "second", "half", "Stopped"]);
  expect(log.unread([ended])).toEqual([]);
});

test("a flood says that lines are missing, and leaves those of other processes", () => {
  const log = new MergedLog();
  log.add(runOf("db"), answer(1, ["quiet"]));
  for (let time = 2; time < 10; time++) {
    log.add(runOf("api"), answer(time, Array<string>(1000).fill("loud"), { skipped: true }));
  }
  expect(log.lines).toHaveLength(2501);
  expect(textsOf(log)).toEqual(expect.arrayContaining(["quiet", "Some lines are left out here"]));
});
