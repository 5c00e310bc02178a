import { Layers } from "lucide-preact";
import { useRef } from "preact/hooks";
import type { ProcessInfo, StackStatus } from "../../contracts";
import { showView } from "../../navigation";
import { runOf } from "../../state/runs";
import { stackName } from "../../state/stacks";
import { Duration } from "../../widgets/RunSummary";
import { isFailing, isRunning, PortLink, ProcessIcon, summaryOf } from "../stack/process-state";
import { useInSight, usePreview } from "./previews";

const MAX_ROWS = 6;

function ProcessLine({ process, inSight }: { process: ProcessInfo; inSight: boolean }) {
  const running = isRunning(process);
  const lastLine = usePreview(inSight && running ? process.run : null).at(-1);
  const run = running && inSight && process.run && runOf(process.run).value;
  return (
    <li>
      <ProcessIcon process={process} labelled />
      <span class="name">{process.name}</span>
      <span>
        <PortLink process={process} />
      </span>
      <span class={isFailing(process) ? "detail problem" : "detail"}>{running ? lastLine : process.message}</span>
      {run ? <Duration run={run} /> : <span class="duration">{!running && process.state}</span>}
    </li>
  );
}

export function StackCard({ stack }: { stack: StackStatus }) {
  const card = useRef<HTMLLIElement>(null);
  const inSight = useInSight(card);
  const { root, processes } = stack;
  const shown = processes.toSorted((a, b) => Number(isFailing(b)) - Number(isFailing(a))).slice(0, MAX_ROWS);
  return (
    <li class="card" ref={card} data-state={processes.some(isFailing) ? "failing" : stack.up ? "up" : "down"}>
      <div class="card-head">
        <Layers size={14} class="status" />
        <button class="card-open name" data-item title={root} onClick={() => showView({ kind: "stack", root })}>
          {stackName(root)}
        </button>
        <span class="card-state">{summaryOf(stack)}</span>
      </div>
      {stack.warnings[0] && <p class="card-about detail warning">{stack.warnings[0]}</p>}
      <ul class="card-processes">
        {shown.map((process) => (
          <ProcessLine key={process.name} process={process} inSight={inSight} />
        ))}
      </ul>
      {processes.length > MAX_ROWS && <p class="card-about note">and {processes.length - MAX_ROWS} more</p>}
    </li>
  );
}
