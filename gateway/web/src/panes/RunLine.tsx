/** A run as one line that can expand to show its output, and a task as such a line with one more for each step. */

import { useSignal } from "@preact/signals";
import { ChevronDown, ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Run } from "../contracts";
import { fetchRuns, loadCount, runOf } from "../state/runs";
import { stepsOf } from "../state/steps";
import { openRun } from "../tabs";
import { IconButton } from "../widgets/IconButton";
import { RunSummary } from "../widgets/RunSummary";
import { ScreenView, useScreen } from "./ScreenView";
import { StopButton } from "./StopButton";

function InlineOutput({ run }: { run: Run }) {
  return (
    <div class="inline-output">
      <ScreenView screen={useScreen(run)} />
    </div>
  );
}

function Line({ run, name, children }: { run: Run; name?: string; children?: ComponentChildren }) {
  const expanded = useSignal(false);
  const open = () => {
    expanded.value = false;
    openRun(run.id);
  };
  return (
    <>
      <div class="run-line">
        <IconButton
          icon={expanded.value ? ChevronDown : ChevronRight}
          label={`Output of ${run.name}`}
          expanded={expanded.value}
          onClick={() => (expanded.value = !expanded.value)}
        />
        <button type="button" class="line" title="Open in a tab" onClick={open}>
          <RunSummary run={run} name={name} />
        </button>
        {children}
      </div>
      {expanded.value && <InlineOutput run={run} />}
    </>
  );
}

export function Steps({ task }: { task: Run }) {
  const hasSteps = !!task.task && task.after.length > 0;
  // A failure needs no report: the next resync asks again.
  useEffect(() => void (hasSteps && fetchRuns({ parent: task.id }).catch(() => {})), [task.id, loadCount.value]);
  const steps = stepsOf(task);
  return (
    steps.length > 0 && (
      <ol class="steps" aria-label={`Steps of ${task.name}`}>
        {steps.map((step) => (
          <li key={step.id}>
            <Line run={step} name={step.name} />
          </li>
        ))}
      </ol>
    )
  );
}

/** `name` tells it from other lines of the same task. */
export function RunLine({ id, name }: { id: string; name?: string }) {
  const run = runOf(id).value;
  if (!run) return null;
  return (
    <div class="task-run">
      <Line run={run} name={name}>
        <StopButton run={run} />
      </Line>
      <Steps task={run} />
    </div>
  );
}
