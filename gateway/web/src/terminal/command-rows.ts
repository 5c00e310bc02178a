/** Finds the rows on which commands were typed, by their text. A snapshot has none of the shell's marks. No I/O. */

import type { IBuffer } from "@xterm/xterm";

/** So many commands in a row can be missing from the screen, as after Ctrl+L, with those before them still found. */
const MAX_MISSING = 8;
/** A prompt ends with a symbol such as `$`, or starts with an arrow. Output that names a command seldom does. */
const PROMPT = /[^\p{L}\p{N}\s:.,-] +$|^[➜❯].* $/u;

/** The first row of the line that wraps over this one. */
export function lineStart(buffer: IBuffer, row: number): number {
  while (row > 0 && buffer.getLine(row)?.isWrapped) row--;
  return row;
}

function textFrom(buffer: IBuffer, row: number): string {
  let text = "";
  do text += buffer.getLine(row)!.translateToString(true);
  while (buffer.getLine(++row)?.isWrapped);
  return text;
}

function showsCommand(text: string, line: string): boolean {
  const typed = line.split("\n", 1)[0]!.trim();
  for (let at = typed ? text.indexOf(typed) : -1; at >= 0; at = text.indexOf(typed, at + 1)) {
    // A prompt may have a part at the right of the row.
    if (PROMPT.test(text.slice(0, at)) && /^( ?$| {2})/.test(text.slice(at + typed.length))) return true;
  }
  return false;
}

/** The row of each command that is found above the row `end`. The commands are in the order that they ran. */
export function findCommands<C extends { line: string }>(buffer: IBuffer, commands: C[], end: number): Map<C, number> {
  const rows = new Map<C, number>();
  const left = commands.slice().reverse();
  for (let row = end; row > 0 && left.length;) {
    const text = textFrom(buffer, (row = lineStart(buffer, row - 1)));
    const index = left.slice(0, MAX_MISSING + 1).findIndex(({ line }) => showsCommand(text, line));
    if (index >= 0) rows.set(left.splice(0, index + 1).at(-1)!, row);
  }
  return rows;
}
