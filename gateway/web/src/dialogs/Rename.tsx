import { signal } from "@preact/signals";
import { callOnRun } from "../api/http";
import type { Run } from "../contracts";
import { storeRun } from "../state/runs";
import { DialogForm, showDialog } from "../widgets/Dialog";
import { MAX_NAME_LENGTH, TextField } from "../widgets/fields";

export function askForName(title: string, current: string, save: (name: string) => Promise<unknown>): void {
  const name = signal(current);
  const submit = () => {
    if (!name.value.trim()) throw new Error("Type a name.");
    return save(name.value.trim());
  };
  void showDialog(title, (close) => (
    <DialogForm title={title} close={close} action="Rename" submit={submit}>
      <TextField label="Name" value={name} maxLength={MAX_NAME_LENGTH} />
    </DialogForm>
  ));
}

export const openRenameDialog = (run: Run) =>
  askForName("Rename", run.name, async (name) => storeRun(await callOnRun(run.id, "rename", { name })));
