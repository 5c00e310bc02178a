import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { startRun } from "../actions";
import { requireCommandLine } from "../command-line";
import type { RunSpec } from "../contracts";
import { openDryRunDialog } from "../dialogs/DryRun";
import { IN_TERMINAL, saveCommand } from "../dialogs/EditTask";
import { RunLine } from "../panes/RunLine";
import { runOf } from "../state/runs";
import { TASK_FILE } from "../state/tasks";
import { openRun } from "../tabs";
import { Checkbox, CommandField, MAX_NAME_LENGTH, TextField } from "../widgets/fields";
import { useFormAction } from "../widgets/form-action";
import { singleClick } from "../widgets/single-click";

// Outside the component, so that what was typed is kept when the side bar switches to another view.
const command = signal("");
const name = signal("");
const folder = signal("");
const inTerminal = signal(true);
const latest = signal<string | null>(null);
const confirmation = signal("");

const spec = (): RunSpec => ({
  ...requireCommandLine(command.value),
  cwd: folder.value.trim() || undefined,
  pty: inTerminal.value,
});

async function run(): Promise<string> {
  return (latest.value = (await startRun({ ...spec(), name: name.value.trim() || undefined })).id);
}

async function save(): Promise<void> {
  const taskName = name.value.trim();
  if (!taskName) throw new Error("Give the task a name to save it.");
  const fields = { command: command.value, folder: folder.value, inTerminal: inTerminal.value };
  if (await saveCommand(taskName, fields)) confirmation.value = `Saved ${taskName} to ${TASK_FILE}.`;
}

/** The run that the form last started. It is laid out like a saved task, so that its progress has a whole line. */
function LatestRun({ id }: { id: string }) {
  const started = runOf(id).value;
  const box = useRef<HTMLDivElement>(null);
  // Scroll to the new run, which can be out of view below a long list of tasks.
  useEffect(
    () =>
      void (box.current?.parentElement?.matches(":focus-within") && box.current.scrollIntoView({ block: "nearest" })),
    [id],
  );
  if (!started) return null;
  return (
    <div ref={box}>
      <div class="task-head latest-run">
        <span class="name">{started.name}</span>
      </div>
      <RunLine key={id} id={id} />
    </div>
  );
}

export function TaskForm() {
  const { start, failure } = useFormAction();
  const act = (action: () => unknown) =>
    start(() => {
      confirmation.value = "";
      return action();
    });
  return (
    <section>
      <h2>Run a command</h2>
      <form class="task-form" aria-label="Run a command" onSubmit={act(run)} onInput={() => (confirmation.value = "")}>
        <CommandField value={command} placeholder="npm run check" />
        <div class="field-pair">
          <TextField label="Name" value={name} placeholder="Optional" maxLength={MAX_NAME_LENGTH} />
          <TextField label="Folder" value={folder} placeholder="Workspace root" />
        </div>
        <Checkbox label={IN_TERMINAL} value={inTerminal} />
        <div class="buttons">
          <button class="primary" onClick={singleClick()}>
            Run
          </button>
          <button type="button" onClick={singleClick(act(async () => openRun(await run())))}>
            Run in a tab
          </button>
          <button type="button" onClick={act(() => openDryRunDialog({ spec: spec() }))}>
            Dry run
          </button>
          <button type="button" title={`Save to ${TASK_FILE}`} onClick={singleClick(act(save))}>
            Save
          </button>
        </div>
        {failure}
        <p class="confirmation" role="status">
          {confirmation}
        </p>
      </form>
      {latest.value && <LatestRun id={latest.value} />}
    </section>
  );
}
