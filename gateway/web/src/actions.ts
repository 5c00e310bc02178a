/** What the user can do to runs, from whichever button, menu or key. */

import type { IDockviewPanel } from "dockview";
import type { Run, RunSpec, UsageList } from "./contracts";
import { confirm } from "./dialogs/Confirm";
import { contentOf, dock, focusTab, openRun, replaceRun, roomIn, tabOf } from "./dock/tabs";
import { operate, post, request } from "./link/http";
import { clearMark } from "./state/attention";
import { isLive, noteRun, runOf } from "./state/runs";
import { theme } from "./state/settings";
import { workspace } from "./state/workspaces";
import { folderName } from "./wording";

const SHELLS = /^-?((ba|z|fi|da|k|mk|c|tc|a|xon|elvi|pw)?sh|nu|cmd|powershell)(\.exe)?$/i;

export async function startRun(spec: RunSpec, size = roomIn()): Promise<Run> {
  const run = await post<Run>("runs", { workspace: workspace.value?.id, theme: theme.value, ...size, ...spec });
  noteRun(run);
  return run;
}

export async function newTerminal(spec: RunSpec = {}, direction?: "right" | "below"): Promise<void> {
  // Keys that are typed ahead must not go to the terminal that is being left.
  if (document.activeElement?.closest(".screen")) (document.activeElement as HTMLElement).blur();
  const referenceGroup = dock.activeGroup;
  const group = direction && referenceGroup ? dock.addGroup({ referenceGroup, direction }) : referenceGroup;
  try {
    openRun((await startRun({ kind: "terminal", ...spec }, roomIn(group))).id, group);
  } catch (error) {
    if (group && group !== referenceGroup) dock.removeGroup(group);
    throw error;
  }
}

export async function stopRun(run: Run): Promise<void> {
  if (run.kind === "task" || (await mayEnd(run))) noteRun(await operate(run.id, "stop"));
}

/** Run it again, in its tab if it has one. */
export async function rerun(run: Run): Promise<void> {
  const again = await operate(run.id, "rerun", roomIn(tabOf({ kind: "run", run: run.id })?.group));
  noteRun(again);
  const replaced = !isLive(run) && replaceRun(run.id, again.id);
  if (!replaced && run.kind === "terminal") openRun(again.id);
}

export async function removeRun(run: Run): Promise<void> {
  if (!(await confirm(`Delete ${run.name}?`, "Its output and its recording are deleted too.", "Delete"))) return;
  await request("DELETE", `runs/${run.id}`);
  tabOf({ kind: "run", run: run.id })?.api.close();
}

/** Closing a terminal's tab ends it. Closing any other only closes the view. */
export async function closeTab(panel: IDockviewPanel): Promise<void> {
  const content = contentOf(panel);
  const run = content.kind === "run" ? runOf(content.run).value : null;
  const ends = run?.kind === "terminal" && isLive(run);
  if (ends && !(await mayEnd(run))) return;
  if (dock.getPanel(panel.id)) panel.api.close();
  if (run) clearMark(run.id);
  focusTab();
  if (ends) noteRun(await operate(run.id, "stop"));
}

async function mayEnd(terminal: Run): Promise<boolean> {
  const programs = await programsIn(terminal);
  if (!programs.length) return true;
  return confirm(
    `Close ${terminal.name}?`,
    `This ends what is running in it: ${programs.join(", ")}.`,
    "Close terminal",
  );
}

async function programsIn(terminal: Run): Promise<string[]> {
  const first = folderName(terminal.argv[0] ?? "sh");
  const { usage } = await post<UsageList>("usage", { ids: [terminal.id] });
  return [...new Set([...(SHELLS.test(first) ? [] : [first]), ...(usage[0]?.programs ?? [])])];
}
