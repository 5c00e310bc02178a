/** Going to the overview, a stack or the search, which cover the tabs, and back. Opening a tab goes back too. */

import { effect, untracked } from "@preact/signals";
import { activeRun } from "./actions";
import { liveRuns, needingYou } from "./state/needs-you";
import { loadCount } from "./state/runs";
import { isNarrow, sidebarOpen } from "./state/settings";
import { onStacksChanged } from "./state/stacks";
import { showError } from "./state/toasts";
import { type View, view, viewBeforeReload } from "./state/view";
import { dock, focusTab, openRun, pendingFocus } from "./tabs";

export function showView(wanted: View): void {
  if (isNarrow.value) sidebarOpen.value = false;
  pendingFocus.value = null;
  view.value = wanted;
  onStacksChanged();
}

export const showOverview = () => showView({ kind: "overview" });

export function showTabs(): void {
  view.value = null;
  focusTab();
}

export const toggleOverview = () => (view.value?.kind === "overview" && dock.activePanel ? showTabs() : showOverview());

/** Open the run after the one in sight, so that repeating this visits all of them, answered or not. */
export function openNextNeedingYou(): void {
  const ids = needingYou.value;
  const inSight = view.value ? undefined : activeRun()?.id;
  const next = ids[(ids.indexOf(inSight ?? "") + 1) % ids.length];
  if (next) openRun(next);
  else showError("Nothing needs you.");
}

/**
 * For a visit whose link names nothing. A reload shows what it did before. A new window starts at the overview on a
 * phone, unless that would be empty, and on a first visit if something needs a person.
 */
export function showFirstView(hasLayout: boolean, openFirstTabs: () => void): void {
  const first = viewBeforeReload === undefined && isNarrow.value ? { kind: "overview" as const } : viewBeforeReload;
  if (first) showView(first);
  if (hasLayout || viewBeforeReload) return;
  effect(function (this: { dispose(): void }) {
    if (!loadCount.value) return;
    untracked(() => ((isNarrow.value ? liveRuns : needingYou).value.length ? showOverview() : openFirstTabs()));
    this.dispose();
  });
}
