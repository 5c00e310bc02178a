/** Whatever has the keyboard for a while, such as a dialog or the menu, says so here. dock/focus.ts waits for it. */

import { signal } from "@preact/signals";

export const focusHolds = signal(0);

/** No terminal takes the focus until the returned function is called, once. */
export function holdFocus(): () => void {
  focusHolds.value = focusHolds.peek() + 1;
  return () => (focusHolds.value = focusHolds.peek() - 1);
}
