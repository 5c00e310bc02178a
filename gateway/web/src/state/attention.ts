/**
 * Badges for runs that want input or have finished while they are out of sight.
 *
 * Whether a run wants input is the server's to say, so it is the same in every window and after a reload.
 */

import { computed, effect, signal, untracked } from "@preact/signals";
import { callOnRun } from "../api/http";
import type { Run } from "../contracts";
import { formatOutcome } from "../format";
import { dismissNotification, notify } from "./notifications";
import { isLive, onRunChange, runList, runOf, storeRun, unseenAttention } from "./runs";

const inSight = signal<ReadonlySet<string>>(new Set());
const finishedUnseen = signal<ReadonlySet<string>>(new Set());
let isOpen: (id: string) => boolean = () => false;

const without = (ids: ReadonlySet<string>, id: string) => new Set([...ids].filter((other) => other !== id));

/** Many programs ring the bell and go on, so that alone is not enough. */
export const wantsInput = (run: Run) =>
  run.substate === "waiting" || (unseenAttention(run)?.cause ?? "bell") !== "bell";

const callsUser = (run: Run) => wantsInput(run) || (!!unseenAttention(run) && isOpen(run.id));

export const badges = computed(() => {
  const found = new Map<string, "wants input" | "finished">();
  for (const run of runList.value) {
    if (inSight.value.has(run.id)) continue;
    if (callsUser(run)) found.set(run.id, "wants input");
    else if (finishedUnseen.value.has(run.id)) found.set(run.id, "finished");
  }
  return found;
});

export function clearBadge(id: string): void {
  if (finishedUnseen.peek().has(id)) finishedUnseen.value = without(finishedUnseen.peek(), id);
  dismissNotification(id);
}

/** The user can see this run's screen until the returned function is called. The server is told what they have seen. */
export const markInSight = (id: string) =>
  untracked(() => {
    inSight.value = new Set(inSight.value).add(id);
    clearBadge(id);
    const unseen = computed(() => {
      const run = runOf(id).value;
      return run && unseenAttention(run)?.count;
    });
    // A failure needs no report: the badge comes back, and the next look tries again.
    const stop = unseen.subscribe((count) => {
      if (count) callOnRun(id, "mark_seen", { count }).then(storeRun, () => {});
    });
    return () => {
      stop();
      inSight.value = without(inSight.peek(), id);
    };
  });

/** `hasView` says whether a run has a tab or is expanded in the side bar, and `show` opens its tab. */
export function trackAttention(hasView: (id: string) => boolean, show: (id: string) => void): void {
  isOpen = hasView;
  onRunChange((run, before) => {
    if (inSight.peek().has(run.id)) return;
    const attention = unseenAttention(run);
    if (isLive(before) && !isLive(run) && hasView(run.id)) {
      finishedUnseen.value = new Set(finishedUnseen.peek()).add(run.id);
      notify(run, formatOutcome(run), show);
    } else if (attention) {
      const isNews = attention.count !== before.attention?.count && (wantsInput(run) || !unseenAttention(before));
      if (isNews && callsUser(run)) notify(run, attention.text || "Wants your input", show);
    } else if (unseenAttention(before) || run.restarted_as) clearBadge(run.id);
  });
  effect(() => {
    document.title = badges.value.size ? `(${badges.value.size}) termbus` : "termbus";
  });
}
