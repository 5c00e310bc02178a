/** The user's preferences in this browser. */

import { computed, signal } from "@preact/signals";
import type { ThemeName } from "../contracts";
import { sharedSignal, storedSignal } from "../storage";

export const FONT_SIZES = { min: 8, default: 13, max: 32 };
export const FONT_FAMILY = '"JetBrains Mono", ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';

function mediaSignal(query: string) {
  const media = matchMedia(query);
  const result = signal(media.matches);
  media.addEventListener("change", () => (result.value = media.matches));
  return result;
}

const systemIsLight = mediaSignal("(prefers-color-scheme: light)");
export const isNarrow = mediaSignal("(max-width: 760px)");
export const isTouch = mediaSignal("(pointer: coarse)");

export const themeChoice = sharedSignal<ThemeName | "system">("theme", "dark");
export const theme = computed<ThemeName>(() =>
  themeChoice.value === "system" ? (systemIsLight.value ? "light" : "dark") : themeChoice.value,
);
export const fontSize = sharedSignal("fontSize", FONT_SIZES.default);
export const screenReader = sharedSignal("screenReader", false);
export const notifications = sharedSignal("notifications", false);

export function setFontSize(size: number): void {
  fontSize.value = Math.min(Math.max(Math.round(size) || FONT_SIZES.default, FONT_SIZES.min), FONT_SIZES.max);
}

export type SidebarView = "tasks" | "runs" | "activity";
// The storage keys start with "side" because browsers already hold values under those names.
export const sidebarView = storedSignal<SidebarView>("sideView", "tasks");
/** On a phone the side bar covers the terminal, so it always starts closed. */
export const sidebarOpen = isNarrow.peek() ? signal(false) : storedSignal("sideOpen", true);
