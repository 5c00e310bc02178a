/**
 * A mark beside each command in a terminal, with its result.
 *
 * The shell's sequences (ptyworker's commands/marks.py) only say where to look and when to ask. Any program can write
 * them, so a row gets a mark only if the server has a command whose output starts at that very offset.
 */

import type { IMarker, Terminal } from "@xterm/xterm";
import { callOnRun } from "../api/http";
import type { Command } from "../contracts";
import { showError } from "../state/toasts";
import { copy } from "./clipboard";
import { findCommands, lineStart } from "./command-rows";

const SHELL_MARK = 7717;
/** The server's default page, and more than a terminal's scrollback usually holds. */
const MAX_COMMANDS = 1000;

interface Mark {
  command: Command;
  row: IMarker;
  element?: HTMLElement;
}

function resultOf({ status, exit_code }: Command): [state: string, words: string] {
  if (status === "running") return ["running", "Running"];
  if (exit_code === null) return ["unknown", "Ended"];
  return exit_code ? ["failed", `Failed with code ${exit_code}`] : ["succeeded", "Succeeded"];
}

export class CommandMarks {
  private commands: Command[] = [];
  private readonly marks = new Map<number, Mark>();
  /** Rows on which a command may have been typed, by the offset at which its output would start. */
  private readonly unconfirmed = new Map<number, IMarker>();
  private starting?: IMarker;
  /** The offset of a snapshot whose commands have yet to be found. */
  private snapshotOffset: number | null = null;
  private selected?: Mark;
  private loading: "no" | "yes" | "again" = "no";
  private disposed = false;

  constructor(
    private readonly id: string,
    private readonly terminal: Terminal,
  ) {
    terminal.parser.registerOscHandler(SHELL_MARK, (data) => this.onShellMark(data.split(";")[2]));
    // A full reset, with which a snapshot also starts, leaves xterm.js's markers where they were.
    terminal.parser.registerEscHandler({ final: "c" }, () => {
      for (const row of [...this.unconfirmed.values(), ...this.inOrder().map(({ row }) => row)]) row.dispose();
      return false;
    });
    terminal.buffer.onBufferChange(() => this.snapshotOffset !== null && this.refresh());
  }

  /** The command that was jumped to or clicked, or else the latest. */
  get current(): Command | undefined {
    return this.selected?.command ?? this.commands.at(-1);
  }

  /** The output has been parsed up to this offset, which follows a BEL. */
  onParsed(offset: number): void {
    if (!this.starting) return;
    this.unconfirmed.set(offset, this.starting);
    this.starting = undefined;
    this.refresh();
  }

  onSnapshot(offset: number): void {
    this.snapshotOffset = offset;
    this.refresh();
  }

  /** No prompt follows the command that ends the shell. */
  onEnded(): void {
    if (this.commands.at(-1)?.status === "running") this.refresh();
  }

  /** Ask the server what has changed. If that fails, the shell's next prompt asks again. */
  private refresh(): void {
    if (this.loading !== "no") return void (this.loading = "again");
    this.loading = "yes";
    void this.load()
      .catch(() => {})
      .finally(() => {
        const again = this.loading === "again" && !this.disposed;
        this.loading = "no";
        if (again) this.refresh();
      });
  }

  select(number: number | undefined): void {
    const before = this.selected;
    this.selected = number === undefined ? undefined : this.marks.get(number);
    for (const mark of [before, this.selected]) if (mark) this.draw(mark);
  }

  /** Go to the previous or next command: from the selected one if that is in view, and otherwise from the view. */
  jump(step: -1 | 1): void {
    const { type, viewportY, baseY } = this.terminal.buffer.active;
    if (type !== "normal") return;
    const bottom = viewportY + this.terminal.rows;
    const selected = this.selected?.row.line ?? -1;
    const edge = viewportY === baseY ? bottom : viewportY;
    const from = selected >= viewportY && selected < bottom ? selected : edge;
    const ahead = this.inOrder().filter(({ row }) => (row.line - from) * step > 0);
    const mark = ahead.at(step > 0 ? 0 : -1);
    if (!mark && step < 0) return;
    this.select(mark?.command.number);
    this.terminal.scrollToLine(mark?.row.line ?? baseY);
  }

  async copyOutput({ number }: Command): Promise<void> {
    const { output, truncated } = await callOnRun(this.id, "command", { number });
    copy(output);
    if (truncated) showError("Only a part of the output was copied. The rest is too long, or is no longer kept.");
  }

  dispose(): void {
    this.disposed = true;
  }

  private inOrder(): Mark[] {
    return [...this.marks.values()].sort((a, b) => a.row.line - b.row.line);
  }

  private get cursorRow(): number {
    const { baseY, cursorY } = this.terminal.buffer.active;
    return baseY + cursorY;
  }

  private markerAt(row: number): IMarker {
    return this.terminal.registerMarker(row - this.cursorRow);
  }

  private onShellMark(kind: string | undefined): boolean {
    const buffer = this.terminal.buffer.active;
    if (kind === "prompt") this.refresh();
    if (kind === "start" && buffer.type === "normal") {
      // Enter has moved the cursor below the command.
      this.starting?.dispose();
      this.starting = this.markerAt(lineStart(buffer, Math.max(this.cursorRow - 1, 0)));
    }
    return true;
  }

  private async load(): Promise<void> {
    const asked = [...this.unconfirmed.keys()];
    const snapshotOffset = this.snapshotOffset;
    for (let more = true; more;) {
      const ended = this.commands.filter(({ status }) => status !== "running");
      const { commands } = await callOnRun(this.id, "commands", { since: ended.at(-1)?.number, limit: MAX_COMMANDS });
      this.commands = [...ended, ...commands].slice(-MAX_COMMANDS);
      more = commands.length === MAX_COMMANDS;
    }
    if (this.disposed) return;
    for (const command of this.commands) this.update(command);
    for (const offset of asked) {
      this.unconfirmed.get(offset)?.dispose();
      this.unconfirmed.delete(offset);
    }
    if (snapshotOffset !== null && snapshotOffset === this.snapshotOffset) this.findInSnapshot(snapshotOffset);
  }

  private update(command: Command): void {
    const mark = this.marks.get(command.number);
    const row = this.unconfirmed.get(command.start_offset);
    if (mark && mark.command !== command) this.draw(Object.assign(mark, { command }));
    else if (row && !row.isDisposed) {
      this.unconfirmed.delete(command.start_offset);
      this.select(undefined);
      this.add(command, row);
    }
  }

  private findInSnapshot(offset: number): void {
    const buffer = this.terminal.buffer.active;
    // Only the buffer that is shown can take markers, so this waits for a full-screen program to end.
    if (buffer.type !== "normal") return;
    this.snapshotOffset = null;
    const end = this.inOrder()[0]?.row.line ?? lineStart(buffer, this.cursorRow);
    const earlier = this.commands.filter(({ start_offset }) => start_offset <= offset);
    for (const [command, row] of findCommands(buffer, earlier, end)) this.add(command, this.markerAt(row));
  }

  private add(command: Command, row: IMarker): void {
    const mark: Mark = { command, row };
    this.marks.set(command.number, mark);
    row.onDispose(() => {
      this.marks.delete(command.number);
      if (this.selected === mark) this.selected = undefined;
    });
    this.terminal.registerDecoration({ marker: row })?.onRender((element) => {
      if (element !== mark.element) this.draw(Object.assign(mark, { element }));
    });
  }

  private draw(mark: Mark): void {
    const { element, command } = mark;
    if (!element) return;
    const [result, words] = resultOf(command);
    element.classList.add("command-mark");
    element.classList.toggle("selected", mark === this.selected);
    element.setAttribute("role", "img");
    element.title = `${words}: ${command.line}`;
    Object.assign(element.dataset, { result, number: command.number });
  }
}
