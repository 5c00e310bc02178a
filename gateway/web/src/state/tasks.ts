/** The selected workspace's saved and discovered tasks. */

import { batch, computed, effect, signal } from "@preact/signals";
import { get, post, request } from "../api/http";
import type { Run, RunTask, TaskDefinition, TaskDetails, TaskInfo, TaskList } from "../contracts";
import { loadCount, runList, storeRun, storeRuns } from "./runs";
import { messageOf } from "./toasts";
import { workspace } from "./workspaces";

/** The only file that termbus writes tasks to. */
export const TASK_FILE = "termbus.toml";

export type TaskArguments = Pick<RunTask, "args" | "inputs">;

export const taskList = signal<Omit<TaskList, "runs"> | null>(null);
const selected = computed(() => workspace.value?.id);

export const tasksPath = () => `workspaces/${selected.peek()}/tasks`;
const taskPath = (name: string) => `${tasksPath()}/${encodeURIComponent(name)}`;

/** By a task's id, newest first. A run that is a step belongs to its parent, and is not here. */
export const taskRuns = computed(() => {
  const byTask = new Map<string, Run[]>();
  for (const run of runList.value) {
    if (!run.task_id || run.parent) continue;
    if (!byTask.has(run.task_id)) byTask.set(run.task_id, []);
    byTask.get(run.task_id)!.push(run);
  }
  return byTask;
});

let requests = 0;

export async function loadTasks(): Promise<void> {
  const id = selected.peek();
  if (!id) return;
  const number = ++requests;
  const { runs, ...list } = await get<TaskList>(tasksPath(), { runs: "true" }).catch((error) => ({
    tasks: [],
    problems: [messageOf(error)],
    runs: [],
  }));
  // A slower answer would undo what a save has just added.
  if (number !== requests || id !== selected.peek()) return;
  batch(() => {
    storeRuns(runs);
    taskList.value = list;
  });
}

/** Start it, unless it is already running with these arguments. */
export async function runTask(name: string, options: Pick<RunTask, "cols" | "rows"> & TaskArguments): Promise<Run> {
  const run = await post<Run>(`${tasksPath()}/run`, { name, reuse: true, ...options });
  storeRun(run);
  return run;
}

/** The task of this name in termbus.toml, if it has one. */
export async function findSavedTask(name: string): Promise<TaskDetails | null> {
  const { tasks } = await get<TaskList>(tasksPath());
  return tasks.some((task) => task.name === name && task.source === TASK_FILE)
    ? get<TaskDetails>(taskPath(name))
    : null;
}

/** With `merge`, the task may exist, and only these fields change. */
export async function saveTask(name: string, task: TaskDefinition, merge: boolean): Promise<void> {
  await post(tasksPath(), { name, task, merge });
  await loadTasks();
}

export async function deleteTask({ name }: TaskInfo): Promise<void> {
  await request("DELETE", taskPath(name));
  await loadTasks();
}

export function trackTasks(): void {
  selected.subscribe(() => (taskList.value = null));
  effect(() => void (selected.value && loadCount.value && loadTasks()));
  // No event says that a task file was edited, so read them again when the user returns from another window.
  addEventListener("focus", () => void loadTasks());
}
