/** The runs that the page knows of. Each has a signal of its own, so a change redraws only what shows that run. */

import { batch, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import { get, isApiError } from "../api/http";
import { LIVE, type Run, type RunPage } from "../contracts";

const RECENT_RUNS = 200;
const MAX_PAGE_SIZE = 1000;
/** Lists are sorted again at most this often, however fast runs come and go. */
const RELIST_MS = 100;

/** Undefined until it is known, and null once it is gone. */
type RunSignal = Signal<Run | null | undefined>;

const runSignals = new Map<string, RunSignal>();
const listeners: ((run: Run, before: Run) => void)[] = [];
let relistTimer = 0;

/** Newest first. It is updated only when a run comes, goes, or changes as `listedAs` shows: use `runOf` for the rest. */
export const runList = signal<Run[]>([]);
/** How many times `loadRuns` has listed the runs. An effect that reads it runs again after each resync. */
export const loadCount = signal(0);

export const isLive = (run: Run) => LIVE.includes(run.status);

/** A wait can end with no answer, as when a question times out. Its attention then asks for nothing. */
export function unseenAttention(run: Run): Run["attention"] {
  if (!isLive(run) || run.attention?.seen !== false) return null;
  return ["waiting", "password"].includes(run.attention.cause) && run.substate !== "waiting" ? null : run.attention;
}

const listedAs = (run: Run) => [run.status, run.substate === "waiting", unseenAttention(run)?.cause, run.name].join();

function signalOf(id: string): RunSignal {
  let runSignal = runSignals.get(id);
  if (!runSignal) runSignals.set(id, (runSignal = signal()));
  return runSignal;
}

export const runOf = (id: string): ReadonlySignal<Run | null | undefined> => signalOf(id);

export function onRunChange(listener: (run: Run, before: Run) => void): void {
  listeners.push(listener);
}

/** The revision at which each run was removed, so that a slower reply cannot bring it back. */
const removals = new Map<string, number>();

export function storeRun(run: Run): void {
  const runSignal = signalOf(run.id);
  const before = runSignal.peek();
  const newest = before ? before.revision : (removals.get(run.id) ?? -1);
  if (run.revision < newest || (run.revision === newest && !run.removed)) return;
  if (run.removed) removals.set(run.id, run.revision);
  runSignal.value = run.removed ? null : run;
  if (!before || run.removed || listedAs(before) !== listedAs(run)) relistSoon();
  if (before && !run.removed) for (const listener of listeners) listener(run, before);
}

export function storeRuns(runs: Run[]): void {
  batch(() => runs.forEach(storeRun));
  if (relistTimer) relist();
}

function relistSoon(): void {
  relistTimer ||= window.setTimeout(relist, RELIST_MS);
}

function relist(): void {
  clearTimeout(relistTimer);
  relistTimer = 0;
  runList.value = [...runSignals.values()]
    .flatMap((runSignal) => runSignal.peek() ?? [])
    .sort((a, b) => b.created_at - a.created_at);
}

export async function fetchRuns(query: Parameters<typeof get>[1]): Promise<RunPage> {
  const page = await get<RunPage>("runs", { limit: MAX_PAGE_SIZE, ...query });
  storeRuns(page.runs);
  return page;
}

export async function fetchRun(id: string): Promise<void> {
  try {
    storeRun(await get<Run>(`runs/${encodeURIComponent(id)}`));
  } catch (error) {
    if (!isApiError(error, "NOT_FOUND", "INVALID")) throw error;
    signalOf(id).value = null;
  }
}

const retainCounts = new Map<string, number>();

/** Keep a run up to date however old it is, until the returned function is called. */
export function retainRun(id: string): () => void {
  retainCounts.set(id, (retainCounts.get(id) ?? 0) + 1);
  // A failure needs no report: the next `loadRuns` asks again.
  if (loadCount.peek() && !signalOf(id).peek()) fetchRun(id).catch(() => {});
  return () => (retainCounts.get(id) === 1 ? retainCounts.delete(id) : retainCounts.set(id, retainCounts.get(id)! - 1));
}

/** List what is running and what is recent, and forget older runs, which may have changed unseen. */
export async function loadRuns(): Promise<void> {
  const earlier = new Map([...runSignals].map(([id, runSignal]) => [id, runSignal.peek()]));
  const fresh = (await fetchRuns({ limit: RECENT_RUNS })).runs;
  let cursor: string | null = null;
  do {
    const page: RunPage = await fetchRuns({ status: "running", cursor });
    fresh.push(...page.runs);
    cursor = page.cursor;
  } while (cursor);
  const confirmed = new Set(fresh.map((run) => run.id));
  for (const [id, run] of earlier) {
    if (!confirmed.has(id) && !retainCounts.has(id) && signalOf(id).peek() === run) signalOf(id).value = undefined;
  }
  loadCount.value++;
  await Promise.all([...retainCounts.keys()].filter((id) => !confirmed.has(id)).map(fetchRun));
  relist();
}
