/**
 * Keeps typing behind a paste that takes time, such as the path of a file that is being sent.
 *
 * Otherwise "paste a screenshot, type a question, Enter" would submit the question without the picture. For the same
 * reason, the keys behind a paste that fails are dropped.
 */

/** Calls `paste` with each text as it has it. Resolves to whether it has pasted all that it should. */
export type SlowPaste = (paste: (text: string) => void, signal: AbortSignal) => Promise<boolean>;

type Step = { paste: SlowPaste } | { sendKeys: () => void };

interface Handlers {
  /** Its text comes back to `type`, as any paste's does. */
  paste: (text: string) => void;
  droppedKeys: () => void;
}

export class PasteQueue {
  private steps: Step[] = [];
  private current: AbortController | null = null;
  private pasting = false;

  constructor(private readonly handlers: Handlers) {}

  add(paste: SlowPaste): void {
    this.steps.push({ paste });
    this.advance();
  }

  type(sendKeys: () => void): void {
    if (this.current && !this.pasting) this.steps.push({ sendKeys });
    else sendKeys();
  }

  /** Give up the paste in progress, and all that is behind it. */
  cancel(): void {
    if (this.steps.some((step) => "sendKeys" in step)) this.handlers.droppedKeys();
    this.current?.abort();
    this.current = null;
    this.steps = [];
  }

  private advance(): void {
    while (!this.current && this.steps.length) {
      const step = this.steps.shift()!;
      if ("sendKeys" in step) step.sendKeys();
      else void this.start(step.paste);
    }
  }

  private async start(slowPaste: SlowPaste): Promise<void> {
    const { signal } = (this.current = new AbortController());
    const paste = (text: string) => {
      this.pasting = true;
      if (!signal.aborted) this.handlers.paste(text);
      this.pasting = false;
    };
    let complete = false;
    try {
      complete = await slowPaste(paste, signal);
    } finally {
      if (!signal.aborted) this.finish(complete);
    }
  }

  private finish(complete: boolean): void {
    if (!complete) return this.cancel();
    this.current = null;
    this.advance();
  }
}
