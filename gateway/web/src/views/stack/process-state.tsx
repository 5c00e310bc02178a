/** How a process's state is shown, on a stack's card and in its view. */

import { CircleCheck, CircleDashed, CircleDot, CircleStop, CircleX, Clock, Loader, RotateCw } from "lucide-preact";
import type { ProcessInfo, StackStatus } from "../../contracts";

const ICONS: Record<string, typeof Clock> = {
  blocked: CircleDashed,
  starting: Loader,
  ready: CircleDot,
  restarting: RotateCw,
  scheduled: Clock,
  exited: CircleCheck,
  failed: CircleX,
};

export const isRunning = ({ state }: ProcessInfo) => state === "starting" || state === "ready";
export const isFailing = ({ state }: ProcessInfo) => state === "failed";
/** It is not running, and is not due to. */
export const isAtRest = ({ state }: ProcessInfo) => ["exited", "failed", "stopped"].includes(state);

export function summaryOf({ up, processes }: StackStatus): string {
  if (!up && processes.every(({ state }) => state === "stopped")) return "Down";
  const states = [...new Set(processes.map(({ state }) => state))];
  return states.map((state) => `${processes.filter((one) => one.state === state).length} ${state}`).join(", ");
}

export function ProcessIcon({ process: { state }, labelled }: { process: ProcessInfo; labelled?: boolean }) {
  const Icon = ICONS[state] ?? CircleStop;
  const label = labelled ? ({ role: "img", "aria-label": state } as const) : {};
  return <Icon size={14} class="status" data-process={state} {...label} />;
}

/** The link goes to the host that serves this page, which is where the process runs unless its worker is elsewhere. */
export function PortLink({ process: { name, port } }: { process: ProcessInfo }) {
  const address = `http://${location.hostname}:${port}/`;
  return (
    port !== null && (
      <a class="port" href={address} target="_blank" rel="noreferrer" title={`Open ${name} at ${address}`}>
        :{port}
      </a>
    )
  );
}
