/**
 * Text that comes with no key of its own: from a composing keyboard, as on Android, from an IME, or from dictation.
 *
 * xterm.js reads such text in three places, on timers, and so sends some of it twice. Here the events are kept from it,
 * and each finished edit of its textarea is sent once, as the difference that it makes.
 */

import type { Terminal } from "@xterm/xterm";

/** The `keyCode` of a key that the IME has taken. */
const IME_KEY = 229;
const MODIFIERS = ["Shift", "Control", "Alt", "Meta", "CapsLock"];
const ERASE = "\x7f";

/** The keys that turn `before` into `after`, with the cursor at the end. */
export function keysForEdit(before: string, after: string): string {
  const [old, now] = [[...before], [...after]];
  let same = 0;
  while (same < old.length && old[same] === now[same]) same++;
  return ERASE.repeat(old.length - same) + now.slice(same).join("").replaceAll("\n", "\r");
}

/** While `atOnce` is true, text is sent without waiting for its word to end. Returns a function that does so once. */
export function connectTextInput(terminal: Terminal, element: HTMLElement, atOnce: () => boolean): () => void {
  const preview = Object.assign(document.createElement("div"), { className: "composing" });
  let composing = false;
  let lastKey: KeyboardEvent | null = null;
  // The textarea's text before the edit, and the length of that after it. Neither is new.
  let head = "";
  let tailLength = 0;
  let afterLastInput = "";

  function begin(): void {
    const { value, selectionStart, selectionEnd } = terminal.textarea!;
    // xterm.js also puts the terminal's selection there. Replacing that erases nothing that was typed.
    head = value.slice(0, value === afterLastInput ? selectionEnd : selectionStart);
    tailLength = value.length - selectionEnd;
  }

  function commit(): void {
    const { value } = terminal.textarea!;
    const before = head;
    head = value.slice(0, value.length - tailLength);
    preview.remove();
    if (head !== before) terminal.input(keysForEdit(before, head));
  }

  function finish(): void {
    if (composing) commit();
    composing = false;
  }

  function showPreview({ data }: CompositionEvent): void {
    // xterm.js keeps its textarea on the cursor.
    const { style, parentElement } = terminal.textarea!;
    const { fontFamily, fontSize } = terminal.options;
    Object.assign(preview.style, { left: style.left, top: style.top, font: `${fontSize}px ${fontFamily}` });
    preview.textContent = data;
    parentElement!.append(preview);
  }

  function onInput({ inputType }: InputEvent): void {
    // xterm.js has sent a key whose text it lets into the textarea, as it does with capitals.
    const sent = lastKey && !lastKey.defaultPrevented;
    lastKey = null;
    afterLastInput = terminal.textarea!.value;
    if (composing ? atOnce() : !sent && /^(insert|delete)/.test(inputType)) commit();
  }

  function intercept<Type extends keyof HTMLElementEventMap>(
    type: Type,
    handle: (event: HTMLElementEventMap[Type]) => unknown,
  ): void {
    element.addEventListener(type, handle, true);
    element.addEventListener(type, (event) => event.stopPropagation(), true);
  }

  intercept("compositionstart", () => {
    begin();
    composing = true;
  });
  intercept("compositionupdate", (event) => composing && showPreview(event));
  intercept("compositionend", finish);
  intercept("beforeinput", () => composing || begin());
  intercept("input", (event) => onInput(event as InputEvent));
  const onKeyDown = (event: KeyboardEvent) => {
    lastKey = null;
    if (event.keyCode === IME_KEY) event.stopPropagation();
    else if (!MODIFIERS.includes(event.key)) finish();
  };
  element.addEventListener("keydown", onKeyDown, true);
  element.addEventListener("keyup", () => (lastKey = null), true);
  // xterm.js empties the textarea as it loses the focus.
  element.addEventListener("blur", finish, true);
  terminal.onKey(({ domEvent }) => (lastKey = domEvent));
  return () => composing && commit();
}
