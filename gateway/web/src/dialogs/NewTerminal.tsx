import { signal } from "@preact/signals";
import { newTerminal } from "../actions";
import { profiles, workspace, workspaces } from "../state/workspaces";
import { focusTab } from "../tabs";
import { DialogForm, showDialog } from "../widgets/Dialog";
import { SelectField, TextField } from "../widgets/fields";

export async function openNewTerminalDialog(): Promise<void> {
  const profile = signal("");
  const workspaceId = signal(workspace.value?.id ?? workspaces.value?.[0]?.id ?? "");
  const folder = signal("");
  const profileOptions = profiles.value.map(({ name, label }): [string, string] => [name, label]);
  const submit = () =>
    newTerminal({
      profile: profile.value || null,
      workspace: workspaceId.value || null,
      cwd: folder.value.trim() || null,
    });
  await showDialog("New terminal", (close) => (
    <DialogForm title="New terminal" close={close} action="Open" submit={submit}>
      <SelectField label="Profile" value={profile} options={[["", "Your shell"], ...profileOptions]} />
      <SelectField
        label="Workspace"
        value={workspaceId}
        options={(workspaces.value ?? []).map(({ id, name }) => [id, name])}
      />
      <TextField label="Folder" value={folder} placeholder="The workspace's root" />
    </DialogForm>
  ));
  focusTab();
}
