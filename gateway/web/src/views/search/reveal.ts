/** Opens a run at a line that a search has found. */

import type { IBuffer, Terminal } from "@xterm/xterm";
import type { MatchedLine } from "../../contracts";
import { showError } from "../../state/toasts";
import { openRun } from "../../tabs";
import { screens } from "../../terminal/screen-registry";

/** The run's output has yet to arrive in a tab that is new or was hidden. */
const LOOK_MS = 100;
const GIVE_UP_MS = 5000;
const MARK_MS = 4000;

/** The first row of each line that is this text, or else has it. Spaces do not count, since a tab is drawn as several. */
function rowsOf(buffer: IBuffer, text: string): number[] {
  const lines: { row: number; text: string }[] = [];
  for (let row = 0; row < buffer.length; row++) {
    const line = buffer.getLine(row)!;
    if (!line.isWrapped || !lines.length) lines.push({ row, text: "" });
    lines.at(-1)!.text += line.translateToString(true).replace(/\s/g, "");
  }
  const wanted = text.replace(/\s/g, "");
  const whole = lines.filter((line) => line.text === wanted);
  return (whole.length ? whole : lines.filter((line) => line.text.includes(wanted))).map(({ row }) => row);
}

function mark(terminal: Terminal, row: number): void {
  const { baseY, cursorY } = terminal.buffer.active;
  terminal.scrollToLine(Math.max(row - Math.floor(terminal.rows / 2), 0));
  const marker = terminal.registerMarker(row - baseY - cursorY);
  terminal.registerDecoration({ marker, width: terminal.cols })?.onRender((line) => line.classList.add("found-line"));
  setTimeout(() => marker.dispose(), MARK_MS);
}

/** `later` is how many later matches in the same run have the same text. */
export function reveal({ id, text }: MatchedLine, later: number): void {
  openRun(id);
  const deadline = Date.now() + GIVE_UP_MS;
  const look = () => {
    const screen = screens.get(id);
    const rows = screen ? rowsOf(screen.terminal.buffer.active, text) : [];
    if (screen && rows.length) mark(screen.terminal, rows.at(-1 - later) ?? rows[0]!);
    else if (Date.now() < deadline) setTimeout(look, LOOK_MS);
    else if (screen?.shown.value) showError("That line is not on this screen any more. Download log has it.");
  };
  setTimeout(look, LOOK_MS);
}
