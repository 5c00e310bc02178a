/** The stacks that are up, and the selected workspace's own. */

import { computed, effect, signal } from "@preact/signals";
import { get, isApiError, post } from "../api/http";
import type { StackList, StackStatus } from "../contracts";
import { folderName } from "../format";
import { loadCount } from "./runs";
import { workspace, workspaces } from "./workspaces";

/** A process that crashes in a loop changes its state many times a second. */
const REFRESH_MS = 150;

export const stacks = signal<StackStatus[]>([]);
/** Goes up when any stack may have changed. An effect that reads it runs again then. */
export const stackChanges = signal(0);
export const workspaceStack = computed(() => stacks.value.find(({ root }) => root === workspace.value?.root));
let timer = 0;

export function onStacksChanged(): void {
  timer ||= window.setTimeout(() => {
    timer = 0;
    stackChanges.value++;
  }, REFRESH_MS);
}

const workspaceAt = (root: string) => workspaces.value?.find((one) => one.root === root);

export const stackName = (root: string) => workspaceAt(root)?.name ?? folderName(root);

export async function changeStack(root: string, action: "up" | "down" | "restart", names: string[] = []) {
  // The status tells how the start goes, so there is no need to keep a request open for it.
  const options = { up: { wait: false, reuse_last: true }, restart: { wait: false }, down: {} }[action];
  await post(`stack/${action}`, { cwd: root, workspace: workspaceAt(root)?.id, names, ...options });
  onStacksChanged();
}

/** Start a process, or start it again. Unlike `up`, `restart` runs a scheduled process now, and reads no file. */
export async function startProcess(root: string, name: string): Promise<void> {
  try {
    await changeStack(root, "restart", [name]);
  } catch (error) {
    // The stack has been taken down.
    if (!isApiError(error, "CONFLICT")) throw error;
    await changeStack(root, "up", [name]);
  }
}

/** Call `read` now and after each change, until the returned function is called. A late answer is dropped. */
export function followStacks<T>(read: () => Promise<T> | undefined, use: (answer: T) => void): () => void {
  let [asked, used] = [0, 0];
  const stop = effect(() => {
    if (!loadCount.value) return;
    void stackChanges.value;
    const number = ++asked;
    const useIfNewest = (answer: T) => {
      if (number < used) return;
      used = number;
      use(answer);
    };
    // A failure needs no report: the lost connection is shown, and its return raises `loadCount`.
    read()?.then(useIfNewest, () => {});
  });
  return () => {
    used = Infinity;
    stop();
  };
}

export function trackStacks(): void {
  followStacks(
    () => workspaces.value && get<StackList>("stacks", { workspace: workspace.value?.id ?? null }),
    (list) => (stacks.value = list.stacks),
  );
  // No event says that a stack's file was edited.
  addEventListener("focus", onStacksChanged);
}
