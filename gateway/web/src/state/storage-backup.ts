/**
 * Keeps a copy of the layout and the settings at the gateway. A browser files its storage by port, so without this a
 * termbus that comes back on another port would start from nothing.
 */

import { authState, get, request } from "../api/http";
import { onStoredChange, restoreStored, storedValues } from "../storage";
import { isTouch } from "./settings";

/** Dragging a divider changes the layout every frame. */
const SAVE_DELAY_MS = 200;

interface Backup {
  port: string;
  values: Record<string, unknown>;
}

// A phone and a desktop that reach termbus at one address each have their own.
const path = `page_storage/${encodeURIComponent(`${location.hostname} ${isTouch.peek() ? "touch" : "mouse"}`)}`;
let timer = 0;

function saveSoon(): void {
  timer ||= window.setTimeout(() => {
    timer = 0;
    const backup: Backup = { port: location.port, values: storedValues() };
    // A failure needs no report: the browser has the original, and the next change sends all of it again.
    request("PUT", path, backup).catch(() => {});
  }, SAVE_DELAY_MS);
}

/** Take the copy if it was last saved from another port, and keep it up to date from now on. */
export async function restoreStorage(): Promise<void> {
  if (authState.value !== "granted") return;
  const backup = await get<Partial<Backup> | null>(path).catch(() => undefined);
  if (backup?.values && backup.port !== location.port) restoreStored(backup.values);
  // If it could not be read, it may be better than what this page has.
  if (backup === undefined) return;
  onStoredChange(saveSoon);
  saveSoon();
}
