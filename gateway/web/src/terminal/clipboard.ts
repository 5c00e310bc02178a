/** Copy and paste, also on plain http to another host, where a browser has no clipboard API. */

import type { Terminal } from "@xterm/xterm";
import { decodeBase64Text } from "../api/codec";
import { showError } from "../state/toasts";

/** Tries `execCommand` first: it needs no secure context, and is synchronous, so an immediate paste gets this text. */
export function copy(text: string): void {
  const supply = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("copy", supply, true);
  const copied = document.execCommand("copy");
  removeEventListener("copy", supply, true);
  if (!copied) navigator.clipboard?.writeText(text).catch(() => showError("The browser did not let this page copy."));
}

/** ESC is removed from a bracketed paste. Otherwise its text could end the paste early, and the rest run as typed. */
export function paste(terminal: Terminal, text: string): void {
  terminal.paste(terminal.modes.bracketedPasteMode ? text.replaceAll("\x1b", "") : text);
}

/** `isLive` says whether the output that is being parsed was written just now, and not while nobody watched. */
export function connectClipboard(terminal: Terminal, element: HTMLElement, isLive: () => boolean): void {
  const onPaste = (event: ClipboardEvent) => {
    event.preventDefault();
    event.stopPropagation();
    paste(terminal, event.clipboardData?.getData("text/plain") ?? "");
  };
  element.addEventListener("paste", onPaste, true);

  // A program may set the clipboard while its terminal has the focus. A request to read it, `?`, gets no answer.
  terminal.parser.registerOscHandler(52, (data) => {
    const text = decodeBase64Text(data.slice(data.indexOf(";") + 1));
    if (text && isLive() && element.contains(document.activeElement)) copy(text);
    return true;
  });
}
