/**
 * One run's input, kept until the gateway confirms it, so that a lost connection neither drops nor repeats any. No I/O.
 *
 * Each part has its offset in this writer's input, by which the worker knows one that is sent again.
 * Input that has waited too long is dropped as a whole. So is the rest of its line, which could be another command.
 */

import type { PageInput } from "../contracts";

/** After this long, the user no longer expects what they typed to run. */
export const MAX_WAIT_MS = 10_000;
/** After a pause this long, what is typed is no longer the rest of a dropped line. */
export const PAUSE_MS = 1000;
/** Below the smallest frame limit that the gateway's config allows. */
const FRAME_BYTES = 60 * 1024;
const ENTER = 0x0d;
const LINE_FEED = 0x0a;
const INTERRUPT = 0x03;

interface Part {
  data: Uint8Array;
  offset: number;
  typedAt: number;
}

export type InputFrame = Pick<PageInput, "data" | "writer" | "offset">;

/** Not `randomUUID`, which needs a secure context. */
const newWriter = () => `page-${crypto.getRandomValues(new BigUint64Array(1))[0]!.toString(16)}`;

export class InputQueue {
  private writer = newWriter();
  private end = 0;
  private parts: Part[] = [];
  private sentCount = 0;
  private midLine = false;
  private lastTypedAt = 0;
  /** Since input was dropped: `all` until there is a connection again, and then the rest of the `line`. */
  private dropping: "all" | "line" | null = null;

  get waiting(): boolean {
    return this.parts.length > 0;
  }

  get droppingAll(): boolean {
    return this.dropping === "all";
  }

  add(data: Uint8Array, now: number): void {
    const continues = this.midLine && now - this.lastTypedAt < PAUSE_MS && data[0] !== INTERRUPT;
    if (this.dropping === "line" && !continues) this.dropping = null;
    this.midLine = ![ENTER, LINE_FEED, INTERRUPT].includes(data.at(-1)!);
    this.lastTypedAt = now;
    if (this.dropping) return;
    for (let start = 0; start < data.length; start += FRAME_BYTES) {
      const part = data.subarray(start, start + FRAME_BYTES);
      this.parts.push({ data: part, offset: this.end, typedAt: now });
      this.end += part.length;
    }
  }

  /** There is a connection. Returns what has not been sent on it. */
  takeUnsent(): InputFrame[] {
    if (this.dropping) this.dropping = "line";
    const unsent = this.parts.slice(this.sentCount);
    this.sentCount = this.parts.length;
    return unsent.map(({ data, offset }) => ({ data, offset, writer: this.writer }));
  }

  confirm(writer: string, end: number): void {
    if (writer !== this.writer) return;
    while (this.sentCount && this.parts[0]!.offset + this.parts[0]!.data.length <= end) {
      this.parts.shift();
      this.sentCount--;
    }
  }

  connectionLost(): void {
    this.sentCount = 0;
  }

  /** Drop everything if the oldest part has waited too long to be sent. Returns whether it had. */
  expire(now: number): boolean {
    const late = !this.sentCount && this.waiting && now - this.parts[0]!.typedAt >= MAX_WAIT_MS;
    if (late) this.drop();
    return late;
  }

  /** The gateway takes no more from a writer that it has refused, so what follows has a new one. */
  drop(): void {
    this.writer = newWriter();
    this.parts = [];
    this.end = this.sentCount = 0;
    this.dropping = "all";
  }
}
