import { expect, test } from "vitest";
import { InputQueue, MAX_WAIT_MS, PAUSE_MS } from "../src/terminal/input-queue";
import { LINK } from "../src/terminal/links";

const utf8 = (text: string) => new TextEncoder().encode(text);
const unsent = (queue: InputQueue) =>
  queue.takeUnsent().map(({ offset, data }) => `${offset}:${new TextDecoder().decode(data)}`);

test("what is not confirmed is sent again on the next connection, at the same offsets", () => {
  const queue = new InputQueue();
  for (const keys of ["a", "bc", "d"]) queue.add(utf8(keys), 0);
  queue.confirm(queue.takeUnsent()[0]!.writer!, 2);
  queue.confirm("another writer", 4);
  expect([unsent(queue), queue.expire(MAX_WAIT_MS)]).toEqual([[], false]);
  queue.connectionLost();
  expect([queue.expire(MAX_WAIT_MS - 1), unsent(queue)]).toEqual([false, ["1:bc", "3:d"]]);
});

test.each([
  ["the end of the line", ["f x\r", "ls"], 0, ["0:ls"]],
  ["a pause", ["ls"], PAUSE_MS, ["0:ls"]],
  ["Ctrl+C", ["f", "\x03"], 0, ["0:\x03"]],
])("after input has expired, more is dropped until %s", (_, later, pause, expected) => {
  const queue = new InputQueue();
  queue.add(utf8("# rm"), 0);
  expect(queue.expire(MAX_WAIT_MS)).toBe(true);
  queue.add(utf8(" -r"), 2 * MAX_WAIT_MS);
  expect(unsent(queue)).toEqual([]);
  for (const keys of later) queue.add(utf8(keys), 2 * MAX_WAIT_MS + pause);
  expect(unsent(queue)).toEqual(expected);
});

test.each([
  ["[a](http://a.test/b_(c)), then", "http://a.test/b_(c)"],
  ["'http://[::1]:80/it's'", "http://[::1]:80/it's"],
  ["**https://a.test/*/b**", "https://a.test/*/b"],
  ["<http://a.test/(b>", "http://a.test/"],
])("the link in %j is %j", (text, link) => expect(LINK.exec(text)?.[0]).toBe(link));
