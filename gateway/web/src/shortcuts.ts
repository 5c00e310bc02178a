/** Every shortcut is Ctrl+Shift and a key for which a terminal sends nothing, so no shell or editor loses one. */

import { allCommands, PALETTE } from "./commands";
import { keyLetter } from "./terminal/keyboard";
import { executeCommand } from "./widgets/command";

/** These keys are matched by their physical position, since Shift changes the character that they give. */
const KEYS_BY_CODE: Record<string, string> = {
  Backquote: "`",
  Backslash: "\\",
  BracketLeft: "[",
  BracketRight: "]",
  Comma: ",",
  Period: ".",
  // Firefox keeps Ctrl+Shift+P for itself.
  Space: "P",
};
/** Ctrl+_ and Ctrl+@ are control characters, so they go to the terminal, whichever key the layout puts them on. */
const CONTROL_CHARACTERS = ["_", "@"];

export function onShortcut(event: KeyboardEvent): void {
  // Windows reports AltGr as Ctrl+Alt.
  if (!event.ctrlKey || !event.shiftKey || event.altKey || event.metaKey) return;
  if (CONTROL_CHARACTERS.includes(event.key) || document.querySelector("dialog[open], .sign-in")) return;
  const key = KEYS_BY_CODE[event.code] ?? keyLetter(event);
  const command = [PALETTE, ...allCommands()].find((one) => one.key === key);
  if (!command) return;
  event.preventDefault();
  event.stopPropagation();
  executeCommand(command);
}
