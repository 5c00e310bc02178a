/** Every command by name. The palette, the menus and the shortcuts all read these lists. */

import { activeRun, closeTab, newTerminal, removeRun, rerun, splitTerminal, stopRun } from "./actions";
import { download } from "./api/http";
import { reconnect } from "./api/socket";
import type { Run } from "./contracts";
import { openNewTerminalDialog } from "./dialogs/NewTerminal";
import { openPalette } from "./dialogs/Palette";
import { openRenameDialog } from "./dialogs/Rename";
import { startTask } from "./dialogs/RunTask";
import { openSettingsDialog } from "./dialogs/Settings";
import {
  openAddWorkspaceDialog,
  openProcessDialog,
  openRenameWorkspaceDialog,
  removeWorkspace,
} from "./dialogs/Workspaces";
import { takesFiles } from "./files/send";
import { pasteTextOrImage, pickFiles } from "./files/sources";
import { openNextNeedingYou, showView, toggleOverview } from "./navigation";
import { controlProcess } from "./state/process";
import { isLive } from "./state/runs";
import * as settings from "./state/settings";
import { stackName, stacks } from "./state/stacks";
import { loadTasks, taskList } from "./state/tasks";
import { view } from "./state/view";
import { chosenWorkspace, profiles, workspace, workspaces } from "./state/workspaces";
import {
  activeContent,
  dock,
  focusTab,
  openRun,
  openTab,
  moveTabToNextPane,
  moveTab,
  cyclePane,
  cycleTab,
} from "./tabs";
import { copy } from "./terminal/clipboard";
import type { Screen } from "./terminal/screen";
import { screens } from "./terminal/screen-registry";
import type { Command } from "./widgets/command";

const available = (...commands: (Command | false | null | undefined)[]) => commands.filter((command) => !!command);

/** For the shell's command that was jumped to or clicked, or else its latest. */
export function markCommands({ commands: marks }: Screen): Command[] {
  const current = marks?.current;
  if (!current) return [];
  return [
    { label: "Copy the command's output", separatorAbove: true, run: () => marks.copyOutput(current) },
    { label: "Copy the command", run: () => copy(current.line) },
    { label: "Previous command", key: ",", run: () => marks.jump(-1) },
    { label: "Next command", key: ".", run: () => marks.jump(1) },
  ];
}

export function screenCommands(screen: Screen): Command[] {
  const { terminal, findRequests: searching, paused, feed } = screen;
  return available(
    terminal.hasSelection() && { label: "Copy", run: () => copy(terminal.getSelection()) },
    !feed.complete && { label: "Paste", run: () => pasteTextOrImage(screen) },
    takesFiles(screen) && { label: "Paste a file…", run: () => pickFiles(screen) },
    { label: "Select all", run: () => terminal.selectAll() },
    { label: "Find", key: "F", run: () => searching.value++ },
    !feed.complete && {
      label: paused.value ? "Resume output" : "Pause output",
      run: () => (paused.value = !paused.value),
    },
    ...markCommands(screen),
  );
}

export function runCommands(run: Run): Command[] {
  const terminal = run.kind === "terminal";
  return available(
    { label: "Rename…", separatorAbove: true, run: () => openRenameDialog(run) },
    isLive(run) && !terminal && { label: "Stop task", run: () => stopRun(run) },
    !isLive(run) && { label: terminal ? "Restart" : "Run again", run: () => rerun(run) },
    { label: "Download log", run: () => download(`runs/${run.id}/log`) },
    { label: "Replay recording", run: () => openTab({ kind: "replay", run: run.id }) },
    !isLive(run) && { label: "Delete run…", run: () => removeRun(run) },
  );
}

export const activeScreen = () => screens.get(activeRun()?.id ?? "");

export function tabCommands(): Command[] {
  const panel = dock.activePanel;
  if (!panel || view.value) return [];
  const run = activeContent.value?.kind === "run" && activeRun();
  const screen = activeScreen();
  const hasNeighbours = panel.group.panels.length > 1;
  return available(
    ...(screen ? screenCommands(screen) : []),
    ...(run ? runCommands(run) : []),
    { label: "Split right", separatorAbove: true, key: "\\", run: () => splitTerminal("right") },
    { label: "Split down", run: () => splitTerminal("below") },
    hasNeighbours && { label: "Move tab left", run: () => moveTab(-1) },
    hasNeighbours && { label: "Move tab right", run: () => moveTab(1) },
    dock.panels.length > 1 && { label: "Move tab to the next pane", run: moveTabToNextPane },
    { label: "Close tab", separatorAbove: true, key: "X", run: () => closeTab(panel) },
  );
}

export function launchCommands(): Command[] {
  return [
    ...profiles.value.map(({ name, label }) => ({
      label: `New terminal: ${label}`,
      run: () => newTerminal({ profile: name }),
    })),
    { label: "New terminal in a folder…", separatorAbove: true, run: openNewTerminalDialog },
  ];
}

export function workspaceCommands(): Command[] {
  const current = workspace.value;
  return available(
    ...(workspaces.value ?? []).map(({ id, name, root }) => ({
      label: name,
      hint: root,
      checked: id === current?.id,
      run: () => (chosenWorkspace.value = id),
    })),
    { label: "Add workspace…", separatorAbove: true, run: openAddWorkspaceDialog },
    current && { label: "Rename this workspace…", run: () => openRenameWorkspaceDialog(current) },
    current && { label: "Set the workspace's process…", run: () => openProcessDialog(current) },
    current && { label: "Remove this workspace…", run: () => removeWorkspace(current) },
  );
}

function processCommands(): Command[] {
  const verbs = workspace.value?.process ? (["start", "stop", "restart"] as const) : [];
  return [
    { label: "Process: show its terminal", run: () => openTab({ kind: "process" }) },
    ...verbs.map((verb) => ({ label: `Process: ${verb}`, run: () => controlProcess(verb) })),
  ];
}

function showSidebar(view = settings.sidebarView.value): void {
  settings.sidebarView.value = view;
  settings.sidebarOpen.value = true;
  if (view === "tasks") void loadTasks();
  requestAnimationFrame(() => document.querySelector<HTMLElement>(".sidebar [aria-pressed=true]")?.focus());
}

const leaveSidebar = () => (view.value ? document.querySelector<HTMLElement>(".view")?.focus() : focusTab());

function viewCommands(): Command[] {
  const { fontSize, screenReader, setFontSize, sidebarOpen: sideOpen, theme, themeChoice } = settings;
  const otherTheme = theme.value === "dark" ? "light" : "dark";
  const inSidebar = document.activeElement?.closest(".sidebar");
  return [
    { label: "Next tab", key: "]", run: () => cycleTab(1) },
    { label: "Previous tab", key: "[", run: () => cycleTab(-1) },
    { label: "Next pane", key: "O", run: cyclePane },
    { label: "Show or hide the side bar", key: "B", run: () => (sideOpen.value = !sideOpen.value) },
    { label: "Go to the side bar, or back", key: "E", run: () => (inSidebar ? leaveSidebar() : showSidebar()) },
    { label: "Show tasks", run: () => showSidebar("tasks") },
    { label: "Show runs", run: () => showSidebar("runs") },
    { label: "Show activity", run: () => showSidebar("activity") },
    { label: `Use the ${otherTheme} theme`, run: () => (themeChoice.value = otherTheme) },
    { label: "Larger font", run: () => setFontSize(fontSize.value + 1) },
    { label: "Smaller font", run: () => setFontSize(fontSize.value - 1) },
    {
      label: `Turn screen-reader mode ${screenReader.value ? "off" : "on"}`,
      run: () => (screenReader.value = !screenReader.value),
    },
    { label: "Settings…", run: openSettingsDialog },
    { label: "Reconnect", run: reconnect },
  ];
}

const showSearch = (text?: string) => showView({ kind: "search", text });

export const PALETTE: Command = { label: "All commands", key: "P", run: () => openPalette(allCommands(), showSearch) };
export const OVERVIEW: Command = { label: "Overview", key: "H", run: toggleOverview };
export const NEXT_NEEDING_YOU: Command = { label: "Next that needs you", key: "A", run: openNextNeedingYou };
export const SEARCH: Command = { label: "Search all output", key: "S", run: () => showSearch() };
export const NEW_TERMINAL: Command = { label: "New terminal", key: "`", run: () => newTerminal() };

export function allCommands(): Command[] {
  const paletteLabel = (command: Command) => (command.hint ? `Switch to workspace ${command.label}` : command.label);
  return [
    NEW_TERMINAL,
    OVERVIEW,
    NEXT_NEEDING_YOU,
    SEARCH,
    ...launchCommands(),
    ...stacks.value.map(({ root }) => ({
      label: `Show stack ${stackName(root)}`,
      hint: root,
      run: () => showView({ kind: "stack", root }),
    })),
    ...(taskList.value?.tasks ?? []).map((task) => ({
      label: `Run task ${task.name}`,
      hint: task.command,
      run: () => startTask(task).then((run) => run && openRun(run.id)),
    })),
    ...tabCommands(),
    ...dock.panels.map((panel) => ({ label: `Go to ${panel.title}`, run: () => focusTab(panel) })),
    ...workspaceCommands().map((command) => ({ ...command, label: paletteLabel(command) })),
    ...processCommands(),
    ...viewCommands(),
  ];
}
