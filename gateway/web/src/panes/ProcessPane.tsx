import { openProcessDialog } from "../dialogs/Workspaces";
import { controlProcess, processRun, processStatus } from "../state/process";
import { isLive } from "../state/runs";
import { toastOnError } from "../state/toasts";
import { workspace, workspaces } from "../state/workspaces";
import { EmptyState } from "../widgets/EmptyState";
import { RunView } from "./RunPane";
import type { TabState } from "./ScreenView";
import { NoWorkspace } from "./Welcome";

/** The terminal of the selected workspace's process. It switches to the new run when the process restarts. */
export function ProcessPane({ tab }: { tab: TabState }) {
  const current = workspace.value;
  const run = processRun();
  if (!current) return workspaces.value && <NoWorkspace />;
  if (!current.process) {
    return (
      <EmptyState title="No process is set">
        <p>A workspace can have one long-running command, such as a development server.</p>
        <button onClick={() => openProcessDialog(current)}>Set process…</button>
      </EmptyState>
    );
  }
  const start = () => toastOnError(controlProcess("start"));
  if (!run) {
    if (!processStatus.value) return null;
    if (processStatus.value.problem) {
      return (
        <EmptyState title="The state of the process is not known">
          <p>{processStatus.value.problem}</p>
          <p>Trying again…</p>
        </EmptyState>
      );
    }
    return (
      <EmptyState title="Process not running">
        <p>Start it to see its terminal here.</p>
        <button class="primary" onClick={start}>
          Start
        </button>
      </EmptyState>
    );
  }
  // An ended process keeps its screen, since its last output usually shows why it ended.
  const controls = !isLive(run) && (
    <button class="small" onClick={start}>
      Process not running: start
    </button>
  );
  return <RunView key={run.id} run={run} tab={tab} controls={controls} />;
}
