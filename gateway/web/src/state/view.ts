/** Which view covers the tabs, if any. A window keeps it over a reload. navigation.ts changes it. */

import { signal } from "@preact/signals";
import { readStored, writeStored } from "../storage";

export type View = { kind: "overview" } | { kind: "stack"; root: string } | { kind: "search"; text?: string };

export const view = signal<View | null>(null);

/** True until a visit's first tabs are there. Anything shown in their place meanwhile would only flash past. */
export const openingInitialTabs = signal(false);

/** What this window showed before it was reloaded. Undefined in a new window. */
export const viewBeforeReload = readStored<{ view?: View | null }>("view", {}, "sessionStorage").view;

view.subscribe((shown) => writeStored("view", { view: shown }, "sessionStorage"));
