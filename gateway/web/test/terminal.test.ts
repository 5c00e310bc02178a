import { Terminal } from "@xterm/headless";
import { expect, test } from "vitest";
import type { PageMessage } from "../src/contracts";
import { findCommands } from "../src/terminal/command-rows";
import { ACK_BYTES, Feed } from "../src/terminal/feed";
import { LineEditor } from "../src/terminal/line-editor";
import { silenceQueries } from "../src/terminal/queries";
import { widths } from "../src/terminal/widths";

const topic = "term:a:data";
const utf8 = (text: string) => new TextEncoder().encode(text);
const written = (terminal: Terminal, text = "") => new Promise<void>((done) => terminal.write(text, done));
const line = (terminal: Terminal, row: number) => terminal.buffer.active.getLine(row)!.translateToString(true);
const newTerminal = () => new Terminal({ allowProposedApi: true });

function watching() {
  const terminal = newTerminal();
  const sent: PageMessage[] = [];
  const bells: number[] = [];
  const unused = { restoring() {}, restored() {}, skipped() {}, ended() {} };
  const feed = new Feed(topic, terminal, {
    send: (one) => sent.push(one),
    parsedBell: (at) => bells.push(at),
    ...unused,
  });
  feed.start();
  const { view } = sent.pop() as { view: number };
  const data = (offset: number, text: string) =>
    feed.receive({ type: "data", topic, view, offset, stream: "pty", data: utf8(text), replayed: false });
  return { terminal, bells, sent, feed, view, data };
}

test("output is acknowledged once it is parsed, and no sooner", async () => {
  const { terminal, sent, view, data } = watching();
  data(0, "x".repeat(ACK_BYTES - 1));
  data(ACK_BYTES - 1, "yz");
  expect(sent).toEqual([]);
  await written(terminal);
  expect(sent).toEqual([{ type: "ack", topic, view, count: ACK_BYTES + 1 }]);
});

test("the offset after each BEL is told", async () => {
  const { terminal, bells, data } = watching();
  data(10, "é\x07b\x1b]7717;st");
  data(23, "art\x07c");
  await written(terminal);
  expect([bells, line(terminal, 0)]).toEqual([[13, 27], "ébc"]);
});

test("commands are found in order, and not in output, nor in the place of one that is missing", async () => {
  const terminal = newTerminal();
  const long = `echo ${"x ".repeat(50)}y`;
  const rows = [
    "~ $ ls",
    "tools",
    `~ $ ${long}`,
    "~ $ history",
    "  1  ls",
    "~ $ ls        12:00",
    "~ $ ls^C",
    "~ $ ls",
  ];
  await written(terminal, rows.join("\r\n"));
  const commands = ["ls", long, "erased", "history", "ls"].map((line) => ({ line }));
  const found = findCommands(terminal.buffer.active, commands, 8);
  expect(commands.map((command) => found.get(command))).toEqual([0, 2, undefined, 4, 6]);
});

test("a feed resumes from its offset, and ignores what was sent to its earlier view", async () => {
  const { terminal, sent, feed, view, data } = watching();
  data(10, "kept");
  feed.stop();
  feed.start();
  data(14, "late");
  await written(terminal);
  expect(line(terminal, 0)).toBe("kept");
  expect(sent).toEqual([
    { type: "unwatch", topic },
    { type: "watch", topic, view: view + 1, offset: 14 },
  ]);
});

test("a reset replaces everything before it, half a sequence included", async () => {
  const { terminal, feed, view, data } = watching();
  data(0, "old\x1b[?1049h\x1b]0;unfinished");
  feed.receive({ type: "reset", topic, view, offset: 99, cols: 30, rows: 5, data: utf8("new") });
  await written(terminal);
  expect([line(terminal, 0), terminal.cols, terminal.buffer.active.type]).toEqual(["new", 30, "normal"]);
});

test("a size applies to the output after it, and not to what still waits to be parsed", async () => {
  const { terminal, feed, view, data } = watching();
  data(0, "\x1b[999Ca\r\n");
  feed.receive({ type: "size", topic, view, cols: 100, rows: 24 });
  data(9, "\x1b[999Cb");
  await written(terminal);
  expect([line(terminal, 0).length, line(terminal, 1).length]).toEqual([80, 100]);
});

test.each(["[c", "[>c", "[5n", "[6n", "[?6n", "[4$p", "[?2004$p", "P$qm\x1b\\"])("%j gets no answer", async (query) => {
  const answers = async (terminal: Terminal) => {
    let count = 0;
    terminal.onData(() => count++);
    await written(terminal, `\x1b${query}`);
    return count;
  };
  const silenced = newTerminal();
  silenceQueries(silenced.parser);
  expect([await answers(newTerminal()), await answers(silenced)]).toEqual([1, 0]);
});

test("an emoji takes two cells, and a combining mark none", async () => {
  const terminal = newTerminal();
  terminal.unicode.register(widths);
  terminal.unicode.activeVersion = widths.version;
  await written(terminal, "🦀e\u0301");
  expect(terminal.buffer.active.cursorX).toBe(3);
});

test.each([
  ["ab\x7fc\r", ["ac\n"]],
  ["gone\x15\x1b[Akept\rnot yet", ["kept\n"]],
  ["\x7f🦀\x7f\r", ["\n"]],
  ["dropped\x03\r", ["SIGINT", "\n"]],
  ["part\x04", ["part"]],
  ["\x04", ["EOF"]],
])("typing %j into a pipe sends %j", (keys, expected) => {
  const sent: string[] = [];
  const send = (text: string) => sent.push(text);
  new LineEditor({ echo() {}, send, interrupt: () => send("SIGINT"), endOfFile: () => send("EOF") }).type(keys);
  expect(sent).toEqual(expected);
});
