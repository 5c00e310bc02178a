/** A saved task and its steps as one thing, and what a run says about the runs that it comes after. */

import type { Run } from "../contracts";
import { formatDetail, formatOutcome } from "../format";
import { isLive, runOf } from "./runs";

const LIST_FORMAT = new Intl.ListFormat("en");

/** Those that the page knows of, each after the ones that it needs. */
export function stepsOf(task: Run): Run[] {
  const steps = new Map<string, Run>();
  const visit = (run: Run) => {
    for (const id of run.after) {
      const step = steps.has(id) ? null : runOf(id).value;
      if (step?.parent !== task.id) continue;
      visit(step);
      steps.set(id, step);
    }
  };
  if (task.task) visit(task);
  return [...steps.values()];
}

/** What a stop of this run would end. A task is skipped as soon as one step fails, while others may still be running. */
export const liveParts = (run: Run) => [...stepsOf(run), run].filter(isLive);

function describeBlocker(blocker: string): string {
  const [, kind, name] = /^(group|process):(.*)/s.exec(blocker) ?? [];
  if (kind) return kind === "group" ? `its turn in the group ${name}` : `the process ${name}`;
  return runOf(blocker).value?.name ?? `run ${blocker}`;
}

/** As `formatDetail`, and also what a run waits for or why it was skipped, with names in place of ids. */
export function detailOf(run: Run): string {
  if (run.status === "queued" && run.blocked_by.length)
    return `waits for ${LIST_FORMAT.format(run.blocked_by.map(describeBlocker))}`;
  if (run.reason !== "dependency") return formatDetail(run);
  const cause = (run.failed_step ? [run.failed_step] : run.after)
    .map((id) => runOf(id).value)
    .find((other) => other && !isLive(other) && other.status !== "succeeded");
  if (!cause) return formatDetail(run);
  const outcome = formatOutcome(cause).replace(/^./, (first) => first.toLowerCase());
  return `${cause.name} ${/^(failed|timed)/.test(outcome) ? "" : "was "}${outcome}`;
}
