/** Saving, changing and deleting the tasks of termbus.toml. A field that the page does not show is never touched. */

import { signal } from "@preact/signals";
import { requireCommandLine, splitWords } from "../command-line";
import type { TaskDefinition, TaskInfo } from "../contracts";
import { formatCommand } from "../format";
import { deleteTask, findSavedTask, saveTask, TASK_FILE, taskList } from "../state/tasks";
import { confirm } from "../widgets/Confirm";
import { DialogForm, showDialog } from "../widgets/Dialog";
import { Checkbox, CommandField, TextField, WordsField } from "../widgets/fields";
import { requestDryRun } from "./DryRun";

export interface TaskFields {
  command: string;
  folder: string;
  inTerminal: boolean;
}

export const IN_TERMINAL = "In a terminal, so that it can prompt";

const hasTerminal = ({ pty, detached, backpressure, stdin }: TaskDefinition) =>
  pty ?? !(detached || backpressure || stdin === "pipe");

/** Those of the fields that differ from what the file has. A null puts a field back to its default. */
async function changes(saved: TaskDefinition, savedCommand: string, fields: TaskFields): Promise<TaskDefinition> {
  const [command, cwd] = [fields.command.trim(), fields.folder.trim() || null];
  const moved = cwd !== (saved.cwd ?? null);
  // The server saves a folder that is missing, since one of the task's steps may create it.
  if (moved && cwd && !saved.needs?.length) await requestDryRun({ spec: { shell: "exit", cwd } });
  return {
    ...(command !== savedCommand && {
      argv: [],
      shell: null,
      profile: null,
      ...(command && requireCommandLine(command)),
    }),
    ...(moved && { cwd }),
    ...(fields.inTerminal !== hasTerminal(saved) && { pty: fields.inTerminal }),
  };
}

/** Save a command as a task. Returns false if the user would rather keep the one that has this name. */
export async function saveCommand(name: string, fields: TaskFields): Promise<boolean> {
  requireCommandLine(fields.command);
  const existing = await findSavedTask(name);
  const task = await changes(existing?.task ?? {}, existing?.command ?? "", fields);
  const consequence = `${TASK_FILE} has a task of this name. It gets this form's command and folder, and keeps its other fields.`;
  if (existing && !(await confirm(`Replace ${name}?`, consequence, "Replace"))) return false;
  await saveTask(name, task, !!existing);
  return true;
}

export async function openEditTaskDialog({ name }: TaskInfo): Promise<void> {
  const found = await findSavedTask(name);
  if (!found?.task) throw new Error(found?.problem ?? `${TASK_FILE} no longer has a task ${name}.`);
  const saved = found.task;
  const savedNeeds = formatCommand(saved.needs ?? []);
  const command = signal(found.command);
  const folder = signal(saved.cwd ?? "");
  const needs = signal(savedNeeds);
  const inTerminal = signal(hasTerminal(saved));
  const submit = async () => {
    const wanted = { needs: splitWords(needs.value) };
    const fields = { command: command.value, folder: folder.value, inTerminal: inTerminal.value };
    const task = await changes({ ...saved, ...wanted }, found.command, fields);
    await saveTask(name, { ...task, ...(needs.value !== savedNeeds && wanted) }, true);
  };
  await showDialog(`Edit ${name}`, (close) => (
    <DialogForm title={`Edit ${name}`} close={close} action="Save" submit={submit}>
      <CommandField value={command} placeholder="None: it only runs what it needs" />
      <TextField label="Folder" value={folder} placeholder="The workspace's root" />
      <WordsField label="Needs" value={needs} placeholder="Tasks that must succeed first" />
      <Checkbox label={IN_TERMINAL} value={inTerminal} />
      <p class="note">Its other fields in {TASK_FILE} stay as they are.</p>
    </DialogForm>
  ));
}

export async function removeTask(task: TaskInfo): Promise<void> {
  const dependants = taskList.value?.tasks.filter(({ needs }) => needs.includes(task.name)).map(({ name }) => name);
  const needed = dependants?.length ? ` It is needed by ${dependants.join(", ")}.` : "";
  if (await confirm(`Delete ${task.name}?`, `It is removed from ${TASK_FILE}, and its runs stay.${needed}`, "Delete"))
    await deleteTask(task);
}
