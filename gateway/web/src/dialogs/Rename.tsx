import { signal } from "@preact/signals";
import type { Run } from "../contracts";
import { operate } from "../link/http";
import { noteRun } from "../state/runs";
import { TextField } from "../widgets/fields";
import { DialogForm, showDialog } from "./Dialog";

export function askName(run: Run): void {
  const name = signal(run.name);
  const submit = async () => noteRun(await operate(run.id, "rename", { name: name.value }));
  void showDialog("Rename", (close) => (
    <DialogForm title="Rename" close={close} action="Rename" submit={submit}>
      <TextField label="Name" value={name} required />
    </DialogForm>
  ));
}
