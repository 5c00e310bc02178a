/** How many runs are live. The server counts them, since the page knows only the latest of those that are queued. */

import { signal } from "@preact/signals";
import { get } from "../api/http";
import type { BusStatus } from "../contracts";
import { runList } from "./runs";

/** It is asked at most this often, however fast runs come and go. */
const GAP_MS = 250;

let timer = 0;
let unsubscribe = () => {};

export const liveCount = signal(0, {
  watched: () => (unsubscribe = runList.subscribe(() => (timer ||= window.setTimeout(refresh, GAP_MS)))),
  unwatched: () => unsubscribe(),
});

function refresh(): void {
  timer = 0;
  get<BusStatus>("status").then(
    ({ running, queued }) => (liveCount.value = running + queued),
    // The resync that follows an outage changes `runList`, and so asks again.
    () => {},
  );
}
