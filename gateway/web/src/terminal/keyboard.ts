/** The few keys that mean something other than what xterm.js would send. */

import { signal } from "@preact/signals";
import type { Terminal } from "@xterm/xterm";
import { copy } from "./clipboard";
import { connectTextInput } from "./text-input";

export const onMac = /Mac|iPhone|iPad/.test(navigator.platform);
const onWindows = navigator.platform.startsWith("Win");
/** What Alt+Enter sends. AI coding tools take it as a new line, and so do zsh and fish. */
const NEW_LINE = "\x1b\r";

/** Whether the touch key bar's Ctrl is pressed. It applies to the next key only. */
export const ctrlHeld = signal(false);

export function withHeldCtrl(keys: string): string {
  if (!ctrlHeld.peek() || keys.length !== 1) return keys;
  ctrlHeld.value = false;
  return /[ @-_a-z]/.test(keys) ? String.fromCharCode(keys.charCodeAt(0) & 0x1f) : keys;
}

/** Returns a function that sends the word that is being composed. `leaves` picks keys to leave to the browser. */
export function connectKeyboard(
  terminal: Terminal,
  element: HTMLElement,
  leaves: (event: KeyboardEvent) => boolean = () => false,
): () => void {
  terminal.attachCustomKeyEventHandler((event) => !leaves(event) && filterKey(terminal, event));
  return connectTextInput(terminal, element, () => ctrlHeld.peek());
}

/** Give the terminal a key that the browser has sent elsewhere. */
export function forwardKey(terminal: Terminal, event: KeyboardEvent): void {
  if (!terminal.textarea!.dispatchEvent(new KeyboardEvent("keydown", event))) event.preventDefault();
}

/** Whether xterm.js should go on to handle the event. */
function filterKey(terminal: Terminal, event: KeyboardEvent): boolean {
  if (event.type !== "keydown" || event.isComposing || event.altKey || event.metaKey) return true;
  if (event.key === "Enter" && event.shiftKey && !event.ctrlKey) {
    event.preventDefault();
    terminal.input(NEW_LINE);
    return false;
  }
  if (!event.ctrlKey || onMac) return true;
  const letter = keyLetter(event);
  if (letter === "C" && (event.shiftKey || terminal.hasSelection())) {
    event.preventDefault();
    if (terminal.hasSelection()) copy(terminal.getSelection());
    terminal.clearSelection();
    return false;
  }
  // Leave pasting to the browser, whose paste event needs no permission. Plain Ctrl+V pastes only on Windows:
  // elsewhere, editors use that key.
  return !(letter === "V" && (event.shiftKey || onWindows));
}

/** The letter on the key, or on a non-Latin layout the letter that a US keyboard has in its position. */
export function keyLetter({ key, code }: KeyboardEvent): string {
  return /^[ -~]$/.test(key) || !code.startsWith("Key") ? key.toUpperCase() : code.slice(3);
}
