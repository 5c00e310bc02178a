/** Sends what is typed to its run, once the run has started and there is a connection. input-queue.ts has the rules. */

import { signal } from "@preact/signals";
import { runIdOf, topicsOf } from "../api/codec";
import { connection, ping, send } from "../api/socket";
import type { InputTyped, PageError, Resync } from "../contracts";
import { isLive, onRunChange, runOf } from "../state/runs";
import { showError } from "../state/toasts";
import { InputQueue } from "./input-queue";

/** How often waiting input is looked at. It may be waiting on a socket that has died unnoticed. */
const CHECK_MS = 1000;

/** What has become of the keys that were typed since the connection was lost. */
export const unsentKeys = signal<"none" | "waiting" | "dropped">("none");

const queues = new Map<string, InputQueue>();
/** What the gateway said first on this connection. One from an earlier release takes no numbered input. */
let greeting: Partial<Resync> | null = null;
let checkTimer = 0;

export function sendInput(id: string, data: Uint8Array): void {
  if (!queues.has(id)) queues.set(id, new InputQueue());
  queues.get(id)!.add(data, Date.now());
  flush(id);
}

function flush(id: string): void {
  const queue = queues.get(id);
  const run = runOf(id).peek();
  if (!queue) return;
  if (run === null || (run && !isLive(run))) return void queues.delete(id);
  if (queue.expire(Date.now()) && greeting) showError(`What you typed was not sent to ${run?.name ?? id} in time.`);
  if (greeting && run?.status === "running") {
    const topic = topicsOf(run).input;
    for (const frame of queue.takeUnsent()) {
      send({ type: "input", topic, ...(greeting.confirms_input ? frame : { data: frame.data }) });
      if (!greeting.confirms_input) queue.confirm(frame.writer!, Infinity);
    }
  } else if (!greeting && queue.droppingAll) unsentKeys.value = "dropped";
  else if (!greeting && queue.waiting && unsentKeys.peek() === "none") unsentKeys.value = "waiting";
  if (queue.waiting) checkTimer ||= window.setTimeout(check, CHECK_MS);
}

function flushAll(): void {
  for (const id of queues.keys()) flush(id);
}

function check(): void {
  checkTimer = 0;
  flushAll();
  if (checkTimer) ping();
}

export function onGreeting(message: Resync): void {
  if (greeting) return;
  // A timer can be late, as after sleep, so what has expired is dropped before anything is sent.
  flushAll();
  if (unsentKeys.peek() === "dropped") showError("The connection was lost for too long. What you typed was not sent.");
  unsentKeys.value = "none";
  greeting = message;
  flushAll();
}

export function onTyped({ topic, writer, end }: InputTyped): void {
  queues.get(runIdOf(topic))?.confirm(writer, end);
}

export function onInputRefused({ topic, code, message }: PageError): void {
  const id = runIdOf(topic ?? "");
  queues.get(id)?.drop();
  flush(id);
  // A run can end, or be removed, while input is on its way. Its pane already says so.
  if (code === "CONFLICT" || code === "NOT_FOUND") return;
  showError(`What you typed did not reach ${runOf(id).peek()?.name ?? id}: ${message}`);
}

connection.subscribe((state) => {
  if (state === "open") return;
  greeting = null;
  for (const queue of queues.values()) queue.connectionLost();
});
onRunChange((run) => flush(run.id));
