/** The live runs that need a person: those that wait for one, and those that asked for one and have not been seen. */

import { computed } from "@preact/signals";
import type { Run } from "../contracts";
import { isLive, runList, runOf, unseenAttention } from "./runs";

export const isWaiting = (run: Run) => run.substate === "waiting";

/** Since when the run has needed a person, or null if it does not. */
export function needsYouSince(run: Run): number | null {
  if (run.status !== "running") return null;
  if (isWaiting(run)) return run.substate_since ?? run.attention?.at ?? run.created_at;
  return unseenAttention(run)?.at ?? null;
}

/** Newest first. */
export const liveRuns = computed(() => runList.value.filter(isLive));

// As text, it is equal for as long as the list is, so what reads the list is left alone by other changes to the runs.
const joinedIds = computed(() =>
  liveRuns.value
    .flatMap(({ id }) => runOf(id).value ?? [])
    .filter((run) => needsYouSince(run) !== null)
    .sort((a, b) => Number(isWaiting(b)) - Number(isWaiting(a)) || needsYouSince(a)! - needsYouSince(b)!)
    .map((run) => run.id)
    .join(" "),
);

/** Their ids: first those that wait, and the one that has waited longest first. */
export const needingYou = computed(() => joinedIds.value.split(" ").filter(Boolean));
