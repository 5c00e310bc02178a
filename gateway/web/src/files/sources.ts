/** The ways in which a person gives a terminal a file: a paste, a drop, and the browser's file picker. */

import "./files.css";

import { showError } from "../state/toasts";
import type { Screen } from "../terminal/screen";
import { screens } from "../terminal/screen-registry";
import { pathsOf, sendFiles, takesFiles } from "./send";

const CLIPBOARD_REFUSED =
  "The browser does not let this page read the clipboard. Paste text with Ctrl+Shift+V or ⌘V, and an image with Shift+Insert or ⌘V.";

const screenAt = ({ target }: Event) => [...screens.values()].find(({ element }) => element.contains(target as Node));

async function readClipboard(): Promise<string | File[]> {
  const [item] = await navigator.clipboard.read();
  if (item?.types.includes("text/plain")) return (await item.getType("text/plain")).text();
  const type = item?.types.find((one) => one.startsWith("image/"));
  return item && type ? [new File([await item.getType(type)], `image.${type.split(/[/+]/)[1]}`)] : [];
}

/** Paste the clipboard's text, or else its image. */
export function pasteTextOrImage(screen: Screen): void {
  // A browser lets the clipboard be read only right after a key or a click, so this cannot wait for its turn.
  const reading = readClipboard().catch(() => null);
  screen.pastes.add(async (paste, abort) => {
    const content = await reading;
    if (Array.isArray(content)) return pathsOf(screen, content)(paste, abort);
    if (content === null) showError(CLIPBOARD_REFUSED);
    else paste(content);
    return content !== null;
  });
}

export function pickFiles(screen: Screen): void {
  const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  picker.onchange = () => sendFiles(screen, [...picker.files!]);
  picker.click();
}

function onPaste(event: ClipboardEvent): void {
  const [screen, data] = [screenAt(event), event.clipboardData];
  if (!screen || !data) return;
  const hasText = !!data.getData("text/plain");
  // An office program puts a picture of the copied text beside it. A file manager puts a file's name beside the file.
  if (hasText && (!data.files.length || data.types.includes("text/html"))) return;
  event.preventDefault();
  event.stopPropagation();
  if (data.files.length) sendFiles(screen, [...data.files]);
  // Ctrl+Shift+V is the browser's "paste as plain text", whose event leaves an image out.
  else pasteTextOrImage(screen);
}

let dropTarget: Screen | undefined;

function markDropTarget(screen?: Screen): void {
  dropTarget?.element.classList.remove("drop-target");
  (dropTarget = screen)?.element.classList.add("drop-target");
}

/** A file that is dropped anywhere else is ignored. The browser would leave the page to show it. */
function onDrag(event: DragEvent): void {
  const data = event.dataTransfer;
  if (!data?.types.includes("Files")) return;
  event.preventDefault();
  event.stopPropagation();
  const under = screenAt(event);
  const screen = under && takesFiles(under) ? under : undefined;
  data.dropEffect = screen ? "copy" : "none";
  markDropTarget(event.type === "dragenter" || event.type === "dragover" ? screen : undefined);
  if (event.type !== "drop" || !screen) return;
  screen.terminal.focus();
  sendFiles(screen, [...data.files]);
}

export function acceptFiles(): void {
  addEventListener("paste", onPaste, true);
  for (const type of ["dragenter", "dragover", "dragleave", "drop"] as const) addEventListener(type, onDrag, true);
}
