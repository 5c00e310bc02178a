/** Chooses the tabs to open on a first visit or from a workspace link, once the runs and workspaces have loaded. */

import { effect, untracked } from "@preact/signals";
import type { IDockviewPanel } from "dockview";
import { newTerminal } from "../actions";
import type { Run } from "../contracts";
import { loadCount, runList, runOf } from "../state/runs";
import { toastOnError } from "../state/toasts";
import { openingInitialTabs } from "../state/view";
import { workspace, workspaces } from "../state/workspaces";
import { contentOf, dock, focusTab, openRun } from "../tabs";

/** More would crowd the tab strip. The other terminals are in the list of runs. */
const MAX_INITIAL_TABS = 8;

/** Focus a tab whose run passes `wanted`. Failing that, open the running terminals that pass, or else start one. */
export function openInitialTabs(wanted: (run: Run) => boolean): void {
  let done = false;
  openingInitialTabs.value = true;
  effect(() => {
    if (done || !loadCount.value || !workspaces.value) return;
    const tabs = dock.panels.flatMap((panel) => {
      const content = contentOf(panel);
      return content.kind === "run" ? { panel, run: runOf(content.run).value } : [];
    });
    if (tabs.some(({ run }) => run === undefined)) return;
    done = true;
    const open = tabs.filter(({ run }) => run && wanted(run)).map(({ panel }) => panel);
    toastOnError(untracked(() => focusOrOpen(open, wanted)).finally(() => (openingInitialTabs.value = false)));
  });
}

async function focusOrOpen(open: IDockviewPanel[], wanted: (run: Run) => boolean): Promise<void> {
  if (open.length) return focusTab(open.find((panel) => panel === dock.activePanel) ?? open[0]);
  const terminals = runList.value.filter((run) => run.kind === "terminal" && run.status === "running" && wanted(run));
  for (const run of terminals.slice(0, MAX_INITIAL_TABS).reverse()) openRun(run.id);
  if (!terminals.length && workspace.value) await newTerminal();
}
