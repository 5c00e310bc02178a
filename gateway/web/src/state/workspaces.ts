/** The workspaces, the one that is selected, and the terminal profiles. */

import { computed, signal } from "@preact/signals";
import { get } from "../api/http";
import type { ProfileInfo, ProfileList, Run, Workspace, WorkspaceList } from "../contracts";
import { formatFolder } from "../format";
import { windowSignal } from "../storage";

/** Undefined until they have been listed. */
export const workspaces = signal<Workspace[] | undefined>(undefined);
export const profiles = signal<ProfileInfo[]>([]);
export const chosenWorkspace = windowSignal("workspace", "");

export const workspace = computed(() => {
  const all = workspaces.value ?? [];
  return all.find(({ id }) => id === chosenWorkspace.value) ?? all.find((one) => one.default);
});

export const workspaceOf = (id: string | null) => workspaces.value?.find((one) => one.id === id);

/** A run's workspace and folder, in short. */
export const placeOf = (run: Run) => formatFolder(run, workspaceOf(run.workspace));

export async function loadWorkspaces(): Promise<void> {
  workspaces.value = (await get<WorkspaceList>("workspaces")).workspaces;
}

export async function loadProfiles(): Promise<void> {
  profiles.value = (await get<ProfileList>("profiles")).profiles;
}
