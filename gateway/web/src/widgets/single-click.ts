/**
 * A click handler that ignores the second click of a double click. That would start a second copy of a quick command,
 * or land on the Stop button that has just taken the place of Restart.
 */
export const singleClick = (act?: (event: MouseEvent) => unknown) => (event: MouseEvent) =>
  event.detail > 1 ? event.preventDefault() : act?.(event);
