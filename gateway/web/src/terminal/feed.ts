/**
 * Writes one run's output messages into a terminal. It has no I/O of its own.
 *
 * Bytes are acknowledged once they have been parsed, so the gateway can tell when a page lags, and skip ahead.
 * A feed that is stopped remembers its offset, and resumes there as a new subscription, with a new `view` number.
 */

import type { Terminal } from "@xterm/xterm";
import type { OutputData, OutputEnded, OutputSkipped, PageMessage, ScreenReset, SizeChanged } from "../contracts";
import { formatBytes } from "../format";

/** An eighth of the gateway's window: a flood never waits for an acknowledgement, and typing sends none. */
export const ACK_BYTES = 16 * 1024;
/** Cancels a half-read sequence, and resets. Unlike `terminal.reset()`, it takes effect after the queued output. */
const RESET = "\x18\x1bc";
/** Written when a run ends: hides the cursor, and turns mouse reporting off so that text can be selected. */
const RELEASE_CURSOR_AND_MOUSE = "\x1b[?25l\x1b[?1000l";
const BEL = 0x07;
/** A message with more BELs than this is not a shell's prompts, and would be slow to write in pieces. */
const MAX_PIECES = 500;

export interface FeedEvents {
  send(message: PageMessage): unknown;
  /** Called before a snapshot is parsed. */
  restoring(): void;
  /** Called after it, with the offset that it stands for. */
  restored(offset: number): void;
  /** Called when output has been parsed up to a BEL, with which a shell's marks end. */
  parsedBell(offset: number): void;
  skipped(count: number): void;
  ended(): void;
}

let lastView = 0;

export class Feed {
  private view: number | null = null;
  private offset: number | null = null;
  private unacknowledged = 0;
  /** The run has ended, and all of its output is here. */
  complete = false;
  /** The output that is being parsed was written while this feed was watching. */
  live = false;
  private liveQueued = false;

  constructor(
    private readonly topic: string,
    private readonly terminal: Pick<Terminal, "write" | "resize">,
    private readonly events: FeedEvents,
  ) {}

  get watching(): boolean {
    return this.view !== null;
  }

  start(): void {
    if (this.watching || this.complete) return;
    this.view = ++lastView;
    this.unacknowledged = 0;
    this.events.send({ type: "watch", topic: this.topic, view: this.view, offset: this.offset });
  }

  stop(): void {
    if (this.watching) this.events.send({ type: "unwatch", topic: this.topic });
    this.view = null;
  }

  receive(message: OutputData | ScreenReset | SizeChanged | OutputSkipped | OutputEnded): void {
    if (message.view !== this.view) return;
    switch (message.type) {
      case "data":
        this.offset = message.offset + message.data.length;
        this.setLive(!message.replayed);
        return this.writeInPieces(message);
      case "reset":
        this.offset = message.offset;
        this.terminal.write(RESET, () => {
          this.terminal.resize(message.cols, message.rows);
          this.events.restoring();
        });
        this.write(message.view, message.data);
        return this.terminal.write("", () => this.events.restored(message.offset));
      case "size":
        return this.terminal.write("", () => this.terminal.resize(message.cols, message.rows));
      case "skipped":
        this.offset = message.offset;
        this.terminal.write(`\x18\x1b[0m\r\n\x1b[2m[${formatBytes(message.count)} skipped]\x1b[0m\r\n`);
        return this.events.skipped(message.count);
      case "ended":
        this.complete = true;
        this.terminal.write(RELEASE_CURSOR_AND_MOUSE, () => this.events.ended());
        return this.stop();
    }
  }

  private setLive(live: boolean): void {
    if (live !== this.liveQueued) this.terminal.write("", () => (this.live = live));
    this.liveQueued = live;
  }

  private writeInPieces({ view, offset, data }: OutputData): void {
    let start = 0;
    for (let pieces = 0, end; pieces < MAX_PIECES && (end = data.indexOf(BEL, start) + 1); pieces++) {
      const parsedTo = offset + end;
      this.write(view, data.subarray(start, end), () => this.events.parsedBell(parsedTo));
      start = end;
    }
    if (start < data.length) this.write(view, data.subarray(start));
  }

  private write(view: number, data: Uint8Array, parsed?: () => void): void {
    const count = data.length;
    this.terminal.write(data, () => {
      parsed?.();
      if (view !== this.view || (this.unacknowledged += count) < ACK_BYTES) return;
      this.events.send({ type: "ack", topic: this.topic, view, count: this.unacknowledged });
      this.unacknowledged = 0;
    });
  }
}
