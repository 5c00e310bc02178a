import { NEW_TERMINAL, PALETTE } from "../commands";
import { openAddWorkspaceDialog } from "../dialogs/Workspaces";
import { liveRuns } from "../state/needs-you";
import { openingInitialTabs, view } from "../state/view";
import { chosenWorkspace, workspace, workspaces } from "../state/workspaces";
import { dock } from "../tabs";
import { Overview } from "../views/overview/Overview";
import { executeCommand } from "../widgets/command";
import { EmptyState } from "../widgets/EmptyState";
import { CommandLabel } from "../widgets/Menu";

export function NoWorkspace() {
  return (
    <EmptyState title="Select a workspace">
      <p>A workspace is a folder in which terminals and tasks run.</p>
      {workspaces.value?.map(({ id }) => (
        <button onClick={() => (chosenWorkspace.value = id)}>{id}</button>
      ))}
      <button class="primary" onClick={openAddWorkspaceDialog}>
        Add workspace…
      </button>
    </EmptyState>
  );
}

/** What the dock shows while it has no tabs: the overview, if that has anything to show. */
export function Welcome() {
  if (view.value || openingInitialTabs.value) return null;
  if (liveRuns.value.length && !dock.panels.length) return <Overview />;
  if (!workspace.value) return workspaces.value && <NoWorkspace />;
  return (
    <EmptyState title="No tabs are open">
      <p>Terminals and tasks go on running when you close this page.</p>
      {[NEW_TERMINAL, PALETTE].map((command) => (
        <button class="suggestion" onClick={() => executeCommand(command)}>
          <CommandLabel command={command} />
        </button>
      ))}
    </EmptyState>
  );
}
