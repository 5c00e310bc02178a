/**
 * The page's screens, by run id. A run has only one, since the gateway sends a page one stream for each run.
 * When two components want to show it, the one that mounted it last has it.
 */

import { signal } from "@preact/signals";
import type { Run } from "../contracts";
import { Screen } from "./screen";

export const screens = new Map<string, Screen>();
/** Rises whenever a screen has been put on the page, for effects that wait for one. */
export const screenMounts = signal(0);
const retainCounts = new Map<Screen, number>();
const containers = new Map<Screen, HTMLElement[]>();

export function retainScreen(run: Run): Screen {
  let screen = screens.get(run.id);
  // An id can be used again once its run has been removed.
  if (screen?.run.created_at !== run.created_at) screens.set(run.id, (screen = new Screen(run)));
  retainCounts.set(screen, (retainCounts.get(screen) ?? 0) + 1);
  return screen;
}

export function releaseScreen(screen: Screen): void {
  retainCounts.set(screen, retainCounts.get(screen)! - 1);
  if (retainCounts.get(screen)) return;
  retainCounts.delete(screen);
  containers.delete(screen);
  if (screens.get(screen.run.id) === screen) screens.delete(screen.run.id);
  screen.hide();
  screen.dispose();
}

/** Show the screen in `container`. The returned function moves it back to the container that had it before. */
export function mountScreen(screen: Screen, container: HTMLElement): () => void {
  containers.set(screen, [...(containers.get(screen) ?? []), container]);
  screen.show(container);
  screenMounts.value = screenMounts.peek() + 1;
  return () => {
    if (!containers.has(screen)) return;
    const rest = containers.get(screen)!.filter((other) => other !== container);
    containers.set(screen, rest);
    if (!rest.length) screen.hide();
    else if (screen.element.parentElement === container) screen.show(rest.at(-1)!);
  };
}
