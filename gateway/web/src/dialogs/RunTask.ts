/** Running a saved task, or its dry run. Each first asks for the task's inputs, if it has any. */

import type { Run, TaskInfo } from "../contracts";
import { runTask, type TaskArguments } from "../state/tasks";
import { terminalSizeIn } from "../tabs";
import { askForArguments } from "../widgets/TaskArguments";
import { openDryRunDialog } from "./DryRun";

/** Undefined if the user cancels. With `ask`, they can add arguments even if it has no inputs. */
export async function startTask({ name, command, inputs }: TaskInfo, ask = false): Promise<Run | undefined> {
  let run: Run | undefined;
  const start = async (given: TaskArguments) => (run = await runTask(name, { ...terminalSizeIn(), ...given }));
  await (ask || inputs.length
    ? askForArguments({ title: `Run ${name}`, action: "Run", inputs, command }, start)
    : start({}));
  return run;
}

export async function dryRunTask({ name, command, inputs }: TaskInfo, ask = false): Promise<void> {
  let given: TaskArguments | undefined;
  if (ask || inputs.length) {
    const question = { title: `Dry run of ${name}`, action: "Dry run", inputs, command };
    await askForArguments(question, (answers) => (given = answers));
    if (!given) return;
  }
  openDryRunDialog({ name, ...given });
}
