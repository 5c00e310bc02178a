/** Reading from many runs at once, again and again. Their output is too much to send a page that shows only its end. */

import { post } from "../api/http";
import { connection } from "../api/socket";
import type { Arguments, Results } from "../contracts";

/** The most that the gateway takes in one request. */
const BATCH_SIZE = 50;

/** The result for each request in order, or null where that one failed. */
export async function callOnRuns<Op extends "preview" | "tail">(op: Op, requests: Arguments[Op][]) {
  const results: (Results[Op] | null)[] = [];
  for (let start = 0; start < requests.length; start += BATCH_SIZE) {
    const batch = { requests: requests.slice(start, start + BATCH_SIZE) };
    results.push(...(await post<{ results: typeof results }>(`batch/${op}`, batch)).results);
  }
  return results;
}

/** Call `read` now, and `ms` after each call has ended, while the page is visible. Returns a function that stops it. */
export function poll(read: () => Promise<void>, ms: number): () => void {
  let [timer, stopped] = [0, false];
  const turn = async () => {
    // After a failure the next turn tries again.
    if (!document.hidden && connection.peek() === "open") await read().catch(() => {});
    if (!stopped) timer = window.setTimeout(() => void turn(), ms);
  };
  timer = window.setTimeout(() => void turn());
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}
