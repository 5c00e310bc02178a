/** Short messages about what the user has just done. */

import { signal } from "@preact/signals";

const SHOWN_MS = 8000;
const MOST_SHOWN = 3;

export const toasts = signal<{ text: string }[]>([]);

export const messageOf = (problem: unknown) => (problem instanceof Error ? problem.message : String(problem));

export function report(problem: unknown): void {
  const toast = { text: messageOf(problem) };
  toasts.value = [...toasts.value.filter(({ text }) => text !== toast.text), toast].slice(-MOST_SHOWN);
  setTimeout(() => dismiss(toast), SHOWN_MS);
}

export function dismiss(toast: { text: string }): void {
  toasts.value = toasts.value.filter((other) => other !== toast);
}

/** Start something for the user, and tell them if it fails. */
export function attempt(work: Promise<unknown>): void {
  work.catch(report);
}
