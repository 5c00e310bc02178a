import { Square } from "lucide-preact";
import { stopRun } from "../actions";
import type { Run } from "../contracts";
import { liveParts } from "../state/steps";
import { toastOnError } from "../state/toasts";
import { singleClick } from "../widgets/single-click";

/** Stops a task with its steps. It shows for as long as any of them is live. */
export function StopButton({ run }: { run: Run }) {
  const parts = liveParts(run);
  if (!parts.length) return null;
  return (
    <button
      type="button"
      class="small danger"
      title="Ends the task, its steps and every process that they started. Ctrl+C only asks the program to stop."
      onClick={singleClick(() => toastOnError(stopRun(run)))}
    >
      <Square size={10} fill="currentColor" />
      {parts.every((part) => part.stopping) ? "Stopping…" : "Stop task"}
    </button>
  );
}
