import { expect, test } from "vitest";
import { parseCommandLine } from "../src/command-line";
import { formatBytes, formatDuration, formatFolder, formatProgress, formatResult, formatTime } from "../src/format";

test.each([
  ["npm run check", ["npm", "run", "check"]],
  [`grep "two words" 'a|b' c\\ d ""`, ["grep", "two words", "a|b", "c d", ""]],
  ["find . -exec cdrom {} '{a,b}' source", ["find", ".", "-exec", "cdrom", "{}", "{a,b}", "source"]],
  ["make CC=clang 'cost: $5'", ["make", "CC=clang", "cost: $5"]],
])("%s splits into arguments", (line, argv) => expect(parseCommandLine(line)).toEqual({ argv }));

test.each([
  "a | b",
  "a && b",
  "ls *.py",
  'echo "$HOME"',
  "CI=1 make",
  "ls ~",
  "a > b",
  "cd api",
  ". ./env",
  "echo ${A:-1,2}",
])("%s needs a shell", (shell) => expect(parseCommandLine(shell)).toEqual({ shell }));

test.each(["rm a.{c,h}", "echo {1..3}", "source env", "cd a && source env"])("%s needs bash", (line) =>
  expect(parseCommandLine(line)).toEqual({ argv: ["bash", "-c", line] }),
);

test.each(["", "  ", "echo 'open"])("%j is not a command", (line) =>
  expect(parseCommandLine(line)).toHaveProperty("problem"),
);

test("times and sizes take the unit that suits them", () => {
  const took = (seconds: number) => formatDuration({ started_at: 0, ended_at: seconds }, 0);
  expect([0.012, 0.42, 59.9, 61, 3700, 90_000].map(took)).toEqual(["12ms", "0.4s", "59s", "1m 1s", "1h 1m", "1d 1h"]);
  expect([0, 999, 1500, 25e6].map(formatBytes)).toEqual(["0 B", "999 B", "1.5 kB", "25 MB"]);
});

test("a folder is named from its workspace, and one that only starts alike is not inside it", () => {
  const folder = (current_dir: string) => formatFolder({ cwd: null, current_dir }, { name: "Café", root: "/src/shop" });
  expect(["/src/shop", "/src/shop/api", "/src/shopping", "/"].map(folder)).toEqual([
    "Café",
    "Café/api",
    "Café · shopping",
    "Café · /",
  ]);
});

test("a time has as much of its date as differs from today's", () => {
  const shown = (year: number, day: number) => formatTime(new Date(year, 2, day, 9, 41), new Date(2030, 2, 20));
  expect(shown(2030, 20)).not.toContain("20");
  expect(shown(2030, 19)).toMatch(/19.*9.41/);
  expect(shown(2029, 20)).toContain("2029");
});

test("records of any shape can be formatted", () => {
  expect(formatProgress({ current: 1, total: 4, message: "linking" })).toBe("25% linking");
  expect(formatProgress({ current: 7, total: 0, message: {} })).toBe("7");
  expect(formatResult({ type: "result", passed: 3, files: ["a"] })).toBe('passed: 3, files: ["a"]');
});
