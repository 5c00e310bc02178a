/** The user's actions on runs and terminals, shared by the buttons, the menus and the shortcuts. */

import type { IDockviewPanel } from "dockview";
import { callOnRun, isApiError, post, request } from "./api/http";
import type { Rerun, Run, RunSpec, UsageList } from "./contracts";
import { folderName, isInside } from "./format";
import { clearBadge } from "./state/attention";
import { processRun } from "./state/process";
import { isLive, onRunChange, runOf, storeRun } from "./state/runs";
import { theme } from "./state/settings";
import { taskList } from "./state/tasks";
import { workspace, workspaceOf } from "./state/workspaces";
import {
  activeContent,
  contentOf,
  dock,
  focusTab,
  openRun,
  replaceRun,
  type TabContent,
  tabOf,
  terminalSizeIn,
} from "./tabs";
import { typeAheadFor } from "./terminal/type-ahead";
import { confirm } from "./widgets/Confirm";
import { askForArguments } from "./widgets/TaskArguments";

const SHELLS = /^-?((ba|z|fi|da|k|mk|c|tc|a|xon|elvi|pw)?sh|nu|cmd|powershell)(\.exe)?$/i;

export function runShownIn(content: TabContent | null): Run | null | undefined {
  if (content?.kind === "process") return processRun();
  return content?.kind === "run" ? runOf(content.run).value : null;
}

export const activeRun = () => runShownIn(activeContent.value);

export async function startRun(spec: RunSpec, size = terminalSizeIn()): Promise<Run> {
  const run = await post<Run>("runs", { workspace: workspace.value?.id, theme: theme.value, ...size, ...spec });
  storeRun(run);
  return run;
}

export async function newTerminal(spec: RunSpec = {}, direction?: "right" | "below"): Promise<void> {
  const referenceGroup = dock.activeGroup;
  const group = direction && referenceGroup ? dock.addGroup({ referenceGroup, direction }) : referenceGroup;
  try {
    const starting = startRun({ kind: "terminal", ...spec }, terminalSizeIn(group, "terminal"));
    openRun((await typeAheadFor(starting)).id, group);
  } catch (error) {
    if (group && group !== referenceGroup) dock.removeGroup(group);
    focusTab(referenceGroup?.activePanel);
    throw error;
  }
}

/** Open a terminal in a new pane. It starts in the active run's folder, if that is inside the run's workspace. */
export function splitTerminal(direction: "right" | "below"): Promise<void> {
  const run = activeRun();
  const runWorkspace = workspaceOf(run?.workspace ?? null);
  if (!run || !runWorkspace) return newTerminal({}, direction);
  const folder = run.current_dir ?? run.cwd;
  const spec = { workspace: runWorkspace.id };
  if (!folder || !isInside(folder, runWorkspace.root)) return newTerminal(spec, direction);
  return newTerminal({ ...spec, cwd: folder }, direction).catch((error) => {
    // The folder may have been deleted, or be a symlink that leads out of the workspace.
    if (isApiError(error, "INVALID", "NOT_FOUND", "FORBIDDEN")) return newTerminal(spec, direction);
    throw error;
  });
}

export async function stopRun(run: Run): Promise<void> {
  if (run.kind === "task" || (await confirmEnding(run))) storeRun(await callOnRun(run.id, "stop"));
}

/** Start an ended run again. The new run takes over its tab. */
export async function rerun(run: Run): Promise<void> {
  const tab = tabOf({ kind: "run", run: run.id });
  const start = async ({ inputs }: Pick<Rerun, "inputs">) => {
    if (tab) openRun(run.id);
    const starting = callOnRun(run.id, "rerun", { ...terminalSizeIn(tab?.group, run.kind), inputs, reuse: true });
    const newRun = await (run.kind === "terminal" ? typeAheadFor(starting) : starting);
    storeRun(newRun);
    if (tab) replaceRun(run.id, newRun.id);
    if (run.kind === "terminal") openRun(newRun.id);
  };
  // The server has the task's other inputs, but never stores a password.
  const inputs = taskList.value?.tasks.find(({ id }) => id === run.task_id)?.inputs.filter(({ password }) => password);
  await (inputs?.length
    ? askForArguments({ title: `Run ${run.name} again`, action: "Run", inputs }, start)
    : start({}));
}

/** A run's tab goes over to the run that replaces it, whoever has restarted it. */
export function followRestarts(): void {
  onRunChange(({ id, restarted_as }, before) => {
    if (restarted_as && restarted_as !== before.restarted_as) replaceRun(id, latestStartOf(restarted_as));
  });
}

/** A run can be restarted several times while the connection is down. An id can be used again, so the ids may loop. */
function latestStartOf(id: string): string {
  const starts = new Set([id]);
  for (const start of starts) starts.add(runOf(start).peek()?.restarted_as ?? start);
  return [...starts].at(-1)!;
}

export async function removeRun(run: Run): Promise<void> {
  if (!(await confirm(`Delete ${run.name}?`, "Its output and its recording are deleted too.", "Delete"))) return;
  await request("DELETE", `runs/${run.id}`);
  tabOf({ kind: "run", run: run.id })?.api.close();
}

/** Closing a terminal's tab also stops the terminal. Closing any other tab leaves its run going. */
export async function closeTab(panel: IDockviewPanel): Promise<void> {
  const content = contentOf(panel);
  const run = content.kind === "run" ? runOf(content.run).value : null;
  const endsRun = run?.kind === "terminal" && isLive(run);
  if (endsRun && !(await confirmEnding(run))) return;
  if (dock.getPanel(panel.id)) panel.api.close();
  if (run) clearBadge(run.id);
  focusTab();
  if (endsRun) storeRun(await callOnRun(run.id, "stop"));
}

async function confirmEnding(terminal: Run): Promise<boolean> {
  const programs = await programsIn(terminal);
  if (!programs.length) return true;
  return confirm(
    `Close ${terminal.name}?`,
    `This ends what is running in it: ${programs.join(", ")}.`,
    "Close terminal",
  );
}

async function programsIn(terminal: Run): Promise<string[]> {
  const { usage, unknown } = await post<UsageList>("usage", { ids: [terminal.id] });
  if (unknown?.length) return ["programs that cannot be listed just now"];
  // `usage` leaves out the first process, which `exec` can have turned into any program.
  const { argv, foreground, substate } = runOf(terminal.id).peek() ?? terminal;
  const others = [folderName(argv[0] ?? "sh"), foreground ?? "sh"].filter((name) => !SHELLS.test(name));
  const programs = [...new Set([...others, ...(usage[0]?.programs ?? [])])];
  return programs.length || substate !== "waiting" ? programs : ["a command that waits for input"];
}
