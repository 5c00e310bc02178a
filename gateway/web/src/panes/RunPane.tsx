import { Play, RotateCw } from "lucide-preact";
import type { ComponentChild } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { newTerminal, rerun } from "../actions";
import { download } from "../api/http";
import type { Run } from "../contracts";
import { formatBytes } from "../format";
import { isLive, retainRun, runOf } from "../state/runs";
import { liveParts } from "../state/steps";
import { toastOnError } from "../state/toasts";
import { tabOf } from "../tabs";
import { EmptyState } from "../widgets/EmptyState";
import { RunSummary } from "../widgets/RunSummary";
import { singleClick } from "../widgets/single-click";
import { Steps } from "./RunLine";
import { ScreenView, type TabState, useScreen } from "./ScreenView";
import { StopButton } from "./StopButton";

export function useRun(id: string): Run | null | undefined {
  useLayoutEffect(() => retainRun(id), [id]);
  return runOf(id).value;
}

export function RunPane({ id, tab }: { id: string; tab: TabState }) {
  const run = useRun(id);
  if (run) return <RunView run={run} tab={tab} controls={<RunButtons run={run} />} />;
  const replace = async () => {
    await newTerminal();
    tabOf({ kind: "run", run: id })?.api.close();
  };
  return (
    run === null && (
      <EmptyState title="This run is gone">
        <p>It was deleted, or was never on this termbus.</p>
        <button onClick={() => toastOnError(replace())}>Open a terminal here</button>
      </EmptyState>
    )
  );
}

function RunButtons({ run }: { run: Run }) {
  if (liveParts(run).length) return run.kind === "task" && <StopButton run={run} />;
  return (
    <button class="small" onClick={singleClick(() => toastOnError(rerun(run)))}>
      <RotateCw size={12} />
      Restart
    </button>
  );
}

/**
 * A run's screen, with a status bar below it. A task always has the bar, so that its size does not change with its
 * state. A live terminal has it only when there is something to report, and otherwise uses the space for more rows.
 */
export function RunView({ run, tab, controls }: { run: Run; tab: TabState; controls: ComponentChild }) {
  const screen = useScreen(run);
  const notes = [...(run.incomplete ? ["Some output may be missing."] : []), ...run.warnings].join(" ");
  const blocked = run.status === "queued" && (run.group || run.after.length > 0);
  const hidesBar = run.kind === "terminal" && isLive(run) && !blocked && !notes;
  return (
    <div class="pane" data-run={run.id}>
      <ScreenView screen={screen} tab={tab} />
      {run.started_at === null && (
        // It has no output of its own yet, so its steps take that place.
        <div class="pane-steps">
          <h2>Steps</h2>
          <Steps task={run} />
        </div>
      )}
      {screen.paused.value && (
        <button class="small primary paused" onClick={() => (screen.paused.value = false)}>
          <Play size={12} />
          Paused: resume
        </button>
      )}
      {!hidesBar && (
        <div class={isLive(run) ? "pane-bar" : "pane-bar ended"}>
          <RunSummary run={run} />
          {notes && (
            <span class="detail warning" title={notes}>
              {notes}
            </span>
          )}
          <span class="spacer" />
          {screen.skipped.value > 0 && (
            <button class="small" onClick={() => toastOnError(download(`runs/${run.id}/log`))}>
              {formatBytes(screen.skipped.value)} skipped: download the full log
            </button>
          )}
          {controls}
        </div>
      )}
    </div>
  );
}
