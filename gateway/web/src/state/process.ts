/** The long-running process of each workspace. */

import { computed, effect, signal } from "@preact/signals";
import { get, post } from "../api/http";
import type { ProcessStatus, Run } from "../contracts";
import { formatOutcome } from "../format";
import { loadCount, retainRun, runList, runOf, storeRun } from "./runs";
import { messageOf } from "./toasts";
import { workspace } from "./workspaces";

/** About as long as the supervisor takes to replace a service. */
const RETRY_MS = 1000;

/** The id of the process's latest run, if it has had one, or else why the server could not say. */
const answer = signal<{ workspace: string; run?: string; problem?: string } | null>(null);
let requests = 0;
let retryTimer = 0;

/** Null until the server has been asked about the selected workspace. */
export const processStatus = computed(() => (answer.value?.workspace === workspace.value?.id ? answer.value : null));
const latestId = computed(() => processStatus.value?.run);

export const processRun = (): Run | null => (latestId.value && runOf(latestId.value).value) || null;

export function describeProcess(): string {
  const run = processRun();
  return run ? formatOutcome(run) : processStatus.value?.problem ? "Its state is not known" : "Not running";
}

async function refresh(): Promise<void> {
  clearTimeout(retryTimer);
  const number = ++requests;
  const current = workspace.peek();
  if (!current?.process) return;
  try {
    const { run } = await get<ProcessStatus>(`workspaces/${current.id}/process/status`);
    if (run) storeRun(run);
    if (number === requests) answer.value = { workspace: current.id, run: run?.id };
  } catch (error) {
    if (number !== requests) return;
    // A run that is still live is still the process. One that has ended may have been replaced.
    if (processRun()?.status !== "running") answer.value = { workspace: current.id, problem: messageOf(error) };
    retryTimer = window.setTimeout(() => void refresh(), RETRY_MS);
  }
}

export async function controlProcess(verb: "start" | "stop" | "restart"): Promise<void> {
  await post(`workspaces/${workspace.value!.id}/process/${verb}`);
  await refresh();
}

export function trackProcess(): void {
  const newest = computed(() => runList.value.find((run) => !run.stack && run.process === workspace.value?.id)?.id);
  const causes = computed(() => [loadCount.value, workspace.value, newest.value]);
  causes.subscribe(() => void refresh());
  effect(() => (latestId.value ? retainRun(latestId.value) : undefined));
}
