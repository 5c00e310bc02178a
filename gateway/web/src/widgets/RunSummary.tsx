import { computed, signal } from "@preact/signals";
import type { Run } from "../contracts";
import { formatDuration, formatOutcome, formatTime, progressFraction } from "../format";
import { wantsInput } from "../state/attention";
import { detailOf } from "../state/steps";
import { StatusIcon } from "./StatusIcon";

export const now = signal(Date.now() / 1000);
setInterval(() => document.hidden || (now.value = Date.now() / 1000), 1000);

const today = computed(() => new Date(now.value * 1000).setHours(0, 0, 0, 0));

/** A Unix time. */
export function Time({ at }: { at: number }) {
  const date = new Date(at * 1000);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {formatTime(date, new Date(today.value))}
    </time>
  );
}

export function Duration({ run }: { run: Run }) {
  return <span class="duration">{formatDuration(run, run.ended_at ?? now.value)}</span>;
}

export function Outcome({ run }: { run: Run }) {
  const waits = wantsInput(run) && !run.stopping;
  return waits ? <span class="outcome warning">Wants input</span> : <span class="outcome">{formatOutcome(run)}</span>;
}

/** A run in one line: its state, its time, and its progress, its result or its reason. */
export function RunSummary({ run, name }: { run: Run; name?: string }) {
  const fraction = run.status === "running" && run.progress && !run.result ? progressFraction(run.progress) : null;
  const detail = detailOf(run);
  return (
    <span class="summary" data-status={run.status}>
      <StatusIcon status={run.status} />
      {name && <span class="name">{name}</span>} <Outcome run={run} /> <Duration run={run} />{" "}
      {fraction !== null && <progress value={fraction} aria-hidden="true" />}
      <span class="detail" title={detail}>
        {detail}
      </span>
    </span>
  );
}
