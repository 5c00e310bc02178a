/** Adding, renaming and removing a workspace, and setting its process. */

import { signal } from "@preact/signals";
import { post, request } from "../api/http";
import { requireCommandLine } from "../command-line";
import type { RunSpec, Workspace } from "../contracts";
import { formatCommand } from "../format";
import { chosenWorkspace, loadWorkspaces } from "../state/workspaces";
import { confirm } from "../widgets/Confirm";
import { DialogForm, showDialog } from "../widgets/Dialog";
import { CommandField, MAX_NAME_LENGTH, TextField } from "../widgets/fields";
import { askForName } from "./Rename";

export function openAddWorkspaceDialog(): void {
  const root = signal("");
  const name = signal("");
  const submit = async () => {
    if (!root.value.trim()) throw new Error("Type the path of a folder.");
    const added = await post<Workspace>("workspaces", { root: root.value.trim(), name: name.value.trim() || null });
    await loadWorkspaces();
    chosenWorkspace.value = added.id;
  };
  void showDialog("Add workspace", (close) => (
    <DialogForm title="Add workspace" close={close} action="Add" submit={submit}>
      <TextField label="Folder" value={root} placeholder="/home/you/project" />
      <TextField label="Name" value={name} placeholder="The folder's name" maxLength={MAX_NAME_LENGTH} />
    </DialogForm>
  ));
}

export function openRenameWorkspaceDialog(workspace: Workspace): void {
  askForName("Rename workspace", workspace.name, async (name) => {
    await request("PATCH", `workspaces/${workspace.id}`, { name });
    await loadWorkspaces();
  });
}

export function openProcessDialog(workspace: Workspace): void {
  const { argv, shell, cwd, ...rest } = (workspace.process ?? {}) as RunSpec;
  const command = signal(shell ?? formatCommand(argv ?? []));
  const folder = signal(cwd ?? "");
  const submit = async () => {
    const process = command.value.trim()
      ? { ...rest, ...requireCommandLine(command.value), cwd: folder.value.trim() || null }
      : null;
    await request("PATCH", `workspaces/${workspace.id}`, { process });
    await loadWorkspaces();
  };
  void showDialog("The workspace's process", (close) => (
    <DialogForm title={`The process of ${workspace.name}`} close={close} action="Save" submit={submit}>
      <p class="note">One long-running command, such as a development server. Leave it empty to have none.</p>
      <CommandField value={command} placeholder="npm run dev" />
      <TextField label="Folder" value={folder} placeholder="The workspace's root" />
    </DialogForm>
  ));
}

export async function removeWorkspace({ id, name, root }: Workspace): Promise<void> {
  const consequence = `Its terminals and tasks are stopped. The files in ${root} are not touched.`;
  if (!(await confirm(`Remove ${name}?`, consequence, "Remove"))) return;
  await request("DELETE", `workspaces/${id}`);
  await loadWorkspaces();
}
