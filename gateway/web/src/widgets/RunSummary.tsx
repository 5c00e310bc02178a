import { signal } from "@preact/signals";
import type { Run } from "../contracts";
import { formatDetail, formatDuration, formatOutcome, progressFraction } from "../format";
import { badges } from "../state/attention";
import { StatusIcon } from "./StatusIcon";

const now = signal(Date.now() / 1000);
setInterval(() => document.hidden || (now.value = Date.now() / 1000), 1000);

export function Duration({ run }: { run: Run }) {
  return <span class="duration">{formatDuration(run, run.ended_at ?? now.value)}</span>;
}

export function Outcome({ run }: { run: Run }) {
  const waits = run.substate === "waiting" || badges.value.get(run.id) === "wants input";
  return waits ? <span class="warning">Wants input</span> : <span>{formatOutcome(run)}</span>;
}

/** A run in one line: its state, its time, and its progress or result. */
export function RunSummary({ run }: { run: Run }) {
  const fraction = run.status === "running" && run.progress && !run.result ? progressFraction(run.progress) : null;
  const detail = formatDetail(run);
  return (
    <span class="summary">
      <StatusIcon status={run.status} />
      <Outcome run={run} /> <Duration run={run} />{" "}
      {fraction !== null && <progress value={fraction} aria-hidden="true" />}
      <span class="detail" title={detail}>
        {detail}
      </span>
    </span>
  );
}
