/**
 * Decides where the keyboard goes. It is in the active terminal, or in the view that covers the tabs, unless:
 *
 * - a dialog or the menu is open;
 * - it is in a field, or in a terminal in the side bar;
 * - the user has moved it to a control with the keyboard. A control that was clicked does not keep it.
 *
 * Other code asks for a tab's terminal with `focusTab`, which overrides the last two.
 */

import { effect, untracked } from "@preact/signals";
import { activeScreen } from "../commands";
import { focusHolds } from "../state/focus-holds";
import { isTouch } from "../state/settings";
import { view } from "../state/view";
import { activeContent, dock, pendingFocus } from "../tabs";
import { ctrlHeld, forwardKey } from "../terminal/keyboard";
import { screenMounts } from "../terminal/screen-registry";

const FIELDS = "input:not([type=checkbox], [type=radio]), textarea, select";
const OVERLAYS = "dialog[open], [role=menu]";
const MODIFIERS = ["Control", "Shift", "Alt", "Meta"];

let pressing = false;
/** The control that the pointer gave the focus to. It gets that back from a dialog, which is not the user's doing. */
let clicked: EventTarget | null = null;

function shownScreen() {
  const screen = activeScreen();
  return screen?.shown.peek() ? screen : undefined;
}

const coveringView = () => (view.peek() ? document.querySelector<HTMLElement>(".main-area > .view") : null);

/** This runs before each key is sent, so the search of the whole page, every row's text included, comes last. */
const isAstray = () => isMisplaced(document.activeElement) && !document.querySelector(OVERLAYS);

function isMisplaced(focused: Element | null): boolean {
  if (!focused || focused === document.body) return true;
  if (coveringView()?.contains(focused)) return false;
  // The terminal of another pane, as after a tab was dropped.
  if (focused.closest(".dock .screen")) return !focused.closest(".dv-active-group");
  return focused === clicked && !focused.matches(FIELDS);
}

/** Moving the focus would clear this selection before it can be copied. */
const hasSelectedText = () => !!getSelection()?.toString();

function settle(): void {
  // On a touch screen, this would open the on-screen keyboard after every tap.
  if (!isTouch.peek() && !hasSelectedText() && isAstray()) (coveringView() ?? shownScreen()?.terminal)?.focus();
}

/** The browser moves the focus, and Preact renders, only after the event that causes it. */
const settleSoon = () => setTimeout(settle);

/** A key can come before `settle` does. The browser has then chosen its target already. */
function onKey(event: KeyboardEvent): void {
  pressing = false;
  if (!event.isTrusted || MODIFIERS.includes(event.key) || !isAstray()) return;
  const [frame, terminal] = [coveringView(), shownScreen()?.terminal];
  if (!frame && !terminal) return void (clicked = null);
  if (event.defaultPrevented || ((event.ctrlKey || event.metaKey) && hasSelectedText())) return;
  event.stopPropagation();
  (frame ?? terminal)!.focus();
  if (!frame) forwardKey(terminal!, event);
  else if (!frame.dispatchEvent(new KeyboardEvent(event.type, event))) event.preventDefault();
}

function onPress(): void {
  pressing = true;
  setTimeout(() => (pressing = false));
}

function onFocus({ target }: FocusEvent): void {
  if ((target as Element).closest(OVERLAYS)) return;
  if (pressing) clicked = target;
  else if (target !== clicked) clicked = null;
}

function grantRequest(): void {
  const screen = pendingFocus.value === dock.activePanel?.id && activeScreen();
  if (!screen) return;
  // The side bar may be showing the same run.
  const container = dock.activePanel?.view.content.element.querySelector<HTMLElement>(".screen-container");
  if (!container) return;
  untracked(() => {
    if (!container.contains(screen.element)) screen.show(container);
    screen.terminal.focus();
  });
  pendingFocus.value = null;
}

export function trackFocus(): void {
  for (const type of ["pointerdown", "mousedown"]) addEventListener(type, onPress, true);
  // A control that has the focus already gets no `focusin` from a click.
  addEventListener("pointerup", () => focusHolds.peek() || (clicked = document.activeElement), true);
  addEventListener("focusin", onFocus, true);
  addEventListener("keydown", onKey, true);
  for (const type of ["pointerup", "dragend", "drop"]) addEventListener(type, settleSoon, true);
  // Hiding the side bar, or a button that has done its job, leaves the focus nowhere.
  addEventListener("keyup", () => document.activeElement === document.body && settle(), true);
  effect(() => {
    if (focusHolds.value) return;
    void screenMounts.value;
    grantRequest();
    settleSoon();
  });
  activeContent.subscribe(() => (ctrlHeld.value = false));
}
