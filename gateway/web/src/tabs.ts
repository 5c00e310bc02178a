/** The tabs: what each one shows, and opening, finding and moving among them. */

import { signal } from "@preact/signals";
import type { DockviewApi, DockviewGroupPanel, IDockviewPanel } from "dockview";
import { isNarrow, sidebarOpen } from "./state/settings";
import { view } from "./state/view";
import { measure, type TerminalSize } from "./terminal/emulator";

export type TabContent = { kind: "run" | "replay"; run: string } | { kind: "process" };

/** The heights of the tab strip and of the bar below a task. They must match styles/dock.css. */
const STRIP_HEIGHT = 36;
const BAR_HEIGHT = 32;

export let dock: DockviewApi;
export const activeContent = signal<TabContent | null>(null);
/** The id of a tab whose terminal should take the focus as soon as it is rendered. */
export const pendingFocus = signal<string | null>(null);

export function setDock(api: DockviewApi): void {
  dock = api;
  api.onDidActivePanelChange(() => (activeContent.value = api.activePanel ? contentOf(api.activePanel) : null));
}

export const tabIdOf = (content: TabContent) =>
  content.kind === "process" ? "process" : `${content.kind}:${content.run}`;
export const contentOf = (panel: IDockviewPanel) => panel.params as TabContent;
export const tabOf = (content: TabContent) => dock.getPanel(tabIdOf(content));

export function focusTab(panel: IDockviewPanel | undefined = dock.activePanel): void {
  if (panel) view.value = null;
  // Activating the active tab would render it again.
  if (panel && panel !== dock.activePanel) panel.api.setActive();
  pendingFocus.value = panel?.id ?? null;
}

export function openTab(content: TabContent, group?: DockviewGroupPanel, index?: number): void {
  const position = group && dock.getGroup(group.id) ? { position: { referenceGroup: group, index } } : {};
  if (isNarrow.value) sidebarOpen.value = false;
  focusTab(tabOf(content) ?? dock.addPanel({ id: tabIdOf(content), component: "pane", params: content, ...position }));
}

export const openRun = (run: string, group?: DockviewGroupPanel) => openTab({ kind: "run", run }, group);

/** Put a tab for `run` in the place of the tab of run `previous`, if there is one. It is active only if that was. */
export function replaceRun(previous: string, run: string): void {
  const old = tabOf({ kind: "run", run: previous });
  if (!old) return;
  const content: TabContent = { kind: "run", run };
  if (tabOf(content)) return old.api.close();
  const [active, shown] = [dock.activePanel, old.api.isVisible];
  const position = { referenceGroup: old.group, index: old.group.panels.indexOf(old) };
  const hadFocus = active?.group.element.contains(document.activeElement);
  const added = dock.addPanel({ id: tabIdOf(content), component: "pane", params: content, position, inactive: !shown });
  old.api.close();
  if (active !== old && active !== dock.activePanel) active?.api.setActive();
  if (hadFocus) focusTab(active === old ? added : active);
}

/** A tab's width depends on its run's name, so the strip can place the active one only once all have theirs. */
export function revealActiveTab(group: DockviewGroupPanel): void {
  group.element.querySelector(".dv-active-tab")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** The size that a terminal would have in this group, so that a new run can start at its final size. */
export function terminalSizeIn(group: DockviewGroupPanel | undefined = dock.activeGroup, kind = "task"): TerminalSize {
  const { width, height } = group?.api ?? dock;
  return measure(width, height - STRIP_HEIGHT - (kind === "task" ? BAR_HEIGHT : 0));
}

function neighbour<T>(items: readonly T[], item: T | undefined, step: number): T | undefined {
  return item && items.at((items.indexOf(item) + step) % items.length);
}

export function cycleTab(step: number): void {
  focusTab(
    neighbour(
      dock.groups.flatMap((group) => group.panels),
      dock.activePanel,
      step,
    ),
  );
}

export function cyclePane(): void {
  focusTab(neighbour(dock.groups, dock.activeGroup, 1)?.activePanel);
}

export function moveTab(step: number): void {
  const panel = dock.activePanel;
  if (!panel) return;
  const { group } = panel;
  const index = group.panels.indexOf(panel) + step;
  if (group.panels[index]) panel.api.moveTo({ group, index });
  focusTab(panel);
}

/** Move the active tab to the next pane, or to a new one if there is no other. */
export function moveTabToNextPane(): void {
  const panel = dock.activePanel;
  if (!panel || dock.panels.length < 2) return;
  const group = neighbour(dock.groups, panel.group, 1);
  panel.api.moveTo({ group, position: group === panel.group ? "right" : "center" });
  focusTab(panel);
}
