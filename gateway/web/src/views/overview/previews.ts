/** The last lines of the runs whose cards are in sight. The others cost nothing, however many there are. */

import { type Signal, useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";
import { callOnRuns, poll } from "../polling";

const POLL_MS = 1500;
/** Cards that come into sight together share one request, and those that are scrolled past make none. */
const SETTLE_MS = 60;

const wanted = new Map<Signal<string>, string>();
let stopPolling = () => {};
let settleTimer = 0;

async function read(): Promise<void> {
  const asked = [...wanted];
  const requests = asked.map(([, id]) => ({ id }));
  const previews = await callOnRuns("preview", requests);
  asked.forEach(([text], index) => (text.value = previews[index]?.lines.join("\n") ?? text.peek()));
}

function watch(id: string, text: Signal<string>): () => void {
  wanted.set(text, id);
  clearTimeout(settleTimer);
  settleTimer = window.setTimeout(() => {
    stopPolling();
    if (wanted.size) stopPolling = poll(read, POLL_MS);
  }, SETTLE_MS);
  return () => {
    wanted.delete(text);
    if (!wanted.size) stopPolling();
  };
}

export function useInSight(element: RefObject<Element | null>): boolean {
  const inSight = useSignal(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => (inSight.value = entries.at(-1)!.isIntersecting));
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  return inSight.value;
}

/** The last lines of the run with this id. With null they stay as they are, and nothing is read. */
export function usePreview(id: string | null): string[] {
  const text = useSignal("");
  useEffect(() => (id ? watch(id, text) : undefined), [id]);
  return text.value ? text.value.split("\n") : [];
}
