/** Values kept in the browser's storage between visits. Errors are ignored, so the page works where it is blocked. */

import { type Signal, signal } from "@preact/signals";

// The key includes the page's path, because two gateways behind one proxy share an origin and so its storage.
const PREFIX = `termbus:${new URL(".", document.baseURI).pathname}:`;
/** These never leave the browser. */
const SECRETS = ["token"];

type StorageArea = "localStorage" | "sessionStorage";

/** For each signal, a function that reads its value again. */
const reloaders: (() => void)[] = [];
let onChange = () => {};

export function readStored<T>(name: string, fallback: T, area: StorageArea = "localStorage"): T {
  try {
    return (JSON.parse(window[area].getItem(PREFIX + name) ?? "null") as T | null) ?? fallback;
  } catch {
    return fallback;
  }
}

export function writeStored(name: string, value: unknown, area: StorageArea = "localStorage"): void {
  try {
    window[area].setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // Blocked or full: the value lasts until the page closes.
  }
  if (!SECRETS.includes(name)) onChange();
}

/** A window keeps its own value over a reload, and a new window starts from the latest. */
export const readWindowStored = <T>(name: string, fallback: T) =>
  readStored(name, readStored(name, fallback), "sessionStorage");

export function writeWindowStored(name: string, value: unknown): void {
  writeStored(name, value);
  writeStored(name, value, "sessionStorage");
}

function savedSignal<T>(read: () => T, write: (value: T) => void): Signal<T> {
  const value = signal(read());
  value.subscribe((next) => next !== read() && write(next));
  reloaders.push(() => (value.value = read()));
  return value;
}

/** A signal whose value is saved in localStorage. Windows that are already open keep their own. */
export const storedSignal = <T>(name: string, fallback: T) =>
  savedSignal(
    () => readStored(name, fallback),
    (value) => writeStored(name, value),
  );

/** A stored signal that has the same value in every window. */
export function sharedSignal<T>(name: string, fallback: T): Signal<T> {
  const value = storedSignal(name, fallback);
  addEventListener("storage", ({ key }) => key === PREFIX + name && (value.value = readStored(name, fallback)));
  return value;
}

/** A stored signal that each window keeps for itself over a reload. */
export function windowSignal<T>(name: string, fallback: T): Signal<T> {
  const value = savedSignal(
    () => readWindowStored(name, fallback),
    (next) => writeWindowStored(name, next),
  );
  // Only as it leaves, so that until then `restoreStored` can give it a value.
  addEventListener("pagehide", () => writeStored(name, value.peek(), "sessionStorage"));
  return value;
}

export function onStoredChange(listener: () => void): void {
  onChange = listener;
}

/** All that this page has in localStorage, but for its secrets. */
export function storedValues(): Record<string, unknown> {
  try {
    const names = Object.keys(localStorage).flatMap((key) => (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : []));
    return Object.fromEntries(
      names.flatMap((name) => (SECRETS.includes(name) ? [] : [[name, readStored(name, null)]])),
    );
  } catch {
    return {};
  }
}

export function restoreStored(values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values)) if (!SECRETS.includes(name)) writeStored(name, value);
  for (const reload of reloaders) reload();
}
