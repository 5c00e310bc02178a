/** One stack: its processes, with their buttons, above their merged log. */

import "./stack.css";

import { useSignal } from "@preact/signals";
import { Play, RotateCw, Square } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { get } from "../../api/http";
import type { ProcessInfo, StackStatus } from "../../contracts";
import { capitalized } from "../../format";
import { isWaiting } from "../../state/needs-you";
import { runOf } from "../../state/runs";
import { changeStack, followStacks, stackName, startProcess } from "../../state/stacks";
import { messageOf, toastOnError } from "../../state/toasts";
import { openRun } from "../../tabs";
import { useFormAction } from "../../widgets/form-action";
import { IconButton } from "../../widgets/IconButton";
import { Duration } from "../../widgets/RunSummary";
import { singleClick } from "../../widgets/single-click";
import { ViewFrame } from "../ViewFrame";
import { isAtRest, isFailing, isRunning, PortLink, ProcessIcon, summaryOf } from "./process-state";
import { StackLog } from "./StackLog";

/** Why the status cannot be read, such as a fault in the file, shows as a warning. */
function useStack(root: string): StackStatus | undefined {
  const stack = useSignal<StackStatus>();
  const unread = { root, processes: [], tasks: [], up: false, persist: false };
  const read = () =>
    get<StackStatus>("stack", { cwd: root }).catch((error) => ({
      ...(stack.peek() ?? unread),
      warnings: [messageOf(error)],
    }));
  useEffect(() => followStacks(read, (status) => (stack.value = status)), [root]);
  return stack.value;
}

function ProcessButtons({ root, process }: { root: string; process: ProcessInfo }) {
  const { name } = process;
  const start = () => toastOnError(startProcess(root, name));
  const stop = () => toastOnError(changeStack(root, "down", [name]));
  const atRest = isAtRest(process);
  return (
    <>
      <IconButton icon={atRest ? Play : RotateCw} label={`${atRest ? "Start" : "Restart"} ${name}`} onClick={start} />
      <IconButton icon={Square} label={`Stop ${name}`} onClick={stop} />
    </>
  );
}

function ProcessRow({ stack, process }: { stack: StackStatus; process: ProcessInfo }) {
  const { name, state, restarts, message } = process;
  const run = isRunning(process) && process.run && runOf(process.run).value;
  const isTask = stack.tasks.includes(process);
  return (
    <li>
      <ProcessIcon process={process} />
      <button
        class="process-name name"
        data-item
        aria-disabled={!process.run}
        title={process.run ? "Open its terminal" : "It has not run yet"}
        onClick={() => process.run && openRun(process.run)}
      >
        {name}
      </button>
      <span class="process-state">
        {run && isWaiting(run) ? <span class="warning">Wants input</span> : capitalized(state)}{" "}
        {run && <Duration run={run} />}
      </span>
      <span class="process-port">{isTask ? <span class="hint">task</span> : <PortLink process={process} />}</span>
      <span class="process-restarts hint">{restarts > 0 && `${restarts} restart${restarts > 1 ? "s" : ""}`}</span>
      <span class={`process-message ${isFailing(process) ? "problem" : "note"}`}>{message}</span>
      <span class="process-buttons">{!isTask && <ProcessButtons root={stack.root} process={process} />}</span>
    </li>
  );
}

export function StackView({ root }: { root: string }) {
  const stack = useStack(root);
  const [up, down] = [useFormAction(), useFormAction()];
  const members = stack ? [...stack.processes, ...stack.tasks] : [];
  const buttons = (
    <>
      <button
        class={stack && !stack.up ? "primary" : ""}
        title="Start what is not running, and apply what has changed in the stack's file"
        onClick={singleClick(up.start(() => changeStack(root, "up")))}
      >
        <Play size={12} /> Up
      </button>
      <button
        class="danger"
        title="Stop every process"
        onClick={singleClick(down.start(() => changeStack(root, "down")))}
      >
        <Square size={10} fill="currentColor" /> Down
      </button>
    </>
  );
  const subtitle = <span title={root}>{stack && summaryOf(stack)}</span>;
  return (
    <ViewFrame name="stack" title={`Stack: ${stackName(root)}`} subtitle={subtitle} buttons={buttons}>
      <div class="stack-processes">
        {up.failure}
        {down.failure}
        {stack?.warnings.map((warning) => (
          <p class="note warning">{warning}</p>
        ))}
        <ul aria-label="Processes">
          {members.map((process) => (
            <ProcessRow stack={stack!} process={process} />
          ))}
        </ul>
      </div>
      <StackLog root={root} members={members} />
    </ViewFrame>
  );
}
