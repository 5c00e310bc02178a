/** One run's terminal in this page: keys go out from here, and output comes in through its feed. */

import { computed, effect, signal, untracked } from "@preact/signals";
import { SearchAddon } from "@xterm/addon-search";
import type { Terminal } from "@xterm/xterm";
import { topicsOf } from "../api/codec";
import { callOnRun } from "../api/http";
import { connection, send } from "../api/socket";
import type { PageError, Run } from "../contracts";
import { markInSight } from "../state/attention";
import { isLive, runOf } from "../state/runs";
import { theme } from "../state/settings";
import { showError, toastOnError } from "../state/toasts";
import { connectClipboard } from "./clipboard";
import { createEmulator, optionsFromSettings, type TerminalSize } from "./emulator";
import { Feed } from "./feed";
import { filterKey, withHeldCtrl } from "./keyboard";
import { LineEditor } from "./line-editor";
import { enableWebgl } from "./renderer";

/** A dragged window changes size every frame, and each change makes the program redraw. */
const FIT_DEBOUNCE_MS = 120;
/** About as long as the supervisor takes to replace a worker. */
const WATCH_RETRY_MS = 1000;
/** Below the smallest frame limit that the gateway's config allows. */
const INPUT_FRAME_BYTES = 60 * 1024;
const FOCUS_REPORTS = ["\x1b[I", "\x1b[O"];

const utf8 = new TextEncoder();
const pageVisible = signal(!document.hidden);
document.addEventListener("visibilitychange", () => (pageVisible.value = !document.hidden));

/** Whether keys were typed, and dropped, since the connection was lost. */
export const keysDropped = signal(false);
connection.subscribe(() => (keysDropped.value = false));

export class Screen {
  readonly element = Object.assign(document.createElement("div"), { className: "screen" });
  readonly terminal: Terminal;
  readonly feed: Feed;
  readonly paused = signal(false);
  /** How often Find was chosen since the find box was closed. Above zero the box is open, and each rise focuses it. */
  readonly findRequests = signal(0);
  /** Bytes of a piped task's output that this view has left out. */
  readonly skipped = signal(0);
  readonly shown = signal(false);

  private readonly topics;
  private readonly availableSize: () => TerminalSize | null;
  private readonly cleanups: (() => void)[];
  private readonly lineEditor: LineEditor;
  private searchAddon?: SearchAddon;
  private lastSizeRequest = "";
  private fitTimer = 0;
  private retryTimer = 0;
  private restoring = false;

  constructor(readonly run: Run) {
    this.topics = topicsOf(run);
    // A pipe has no line discipline to turn a line feed into a new line.
    ({ terminal: this.terminal, availableSize: this.availableSize } = createEmulator({ convertEol: !run.pty }));
    this.feed = new Feed(this.topics.output, this.terminal, {
      send,
      restoring: (now) => (this.restoring = now),
      skipped: (count) => (this.skipped.value += count),
      ended: () => this.fitSoon(),
    });
    this.lineEditor = new LineEditor({
      echo: (text) => this.terminal.write(text),
      send: (text) => this.sendInput(utf8.encode(text)),
      interrupt: () => toastOnError(callOnRun(run.id, "signal", { signal: "SIGINT" })),
      endOfFile: () => toastOnError(callOnRun(run.id, "close_stdin")),
    });
    this.terminal.onData((keys) => this.onKeys(withHeldCtrl(keys)));
    this.terminal.onBinary((bytes) =>
      this.onKeys(
        bytes,
        Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)),
      ),
    );
    this.terminal.attachCustomKeyEventHandler((event) => this.wantsKey(event));
    connectClipboard(this.terminal, this.element);
    // After a shortcut moves the focus, xterm.js misses the keyup. While it believes that a key is down it drops text
    // from dictation or an emoji picker, so send it a keyup when the focus returns.
    this.element.addEventListener("focusin", () => this.terminal.textarea?.dispatchEvent(new KeyboardEvent("keyup")));
    this.cleanups = this.startEffects();
  }

  get search(): SearchAddon {
    if (!this.searchAddon) this.terminal.loadAddon((this.searchAddon = new SearchAddon()));
    return this.searchAddon;
  }

  /** Show the terminal in `parent`, which must be in the document. */
  show(parent: HTMLElement): void {
    parent.append(this.element);
    if (!this.terminal.element) this.terminal.open(this.element);
    this.shown.value = true;
  }

  hide(): void {
    this.element.remove();
    this.shown.value = false;
  }

  onError({ about, code, message }: PageError): void {
    if (about === "watch" && ["UNAVAILABLE", "TIMEOUT", "BUSY"].includes(code)) {
      this.feed.stop();
      this.retryTimer = window.setTimeout(() => this.watch(), WATCH_RETRY_MS);
    } else if (about === "resize") this.lastSizeRequest = "";
    // A run can end, or be removed, while a message is on its way. Its pane already says so.
    else if (code !== "CONFLICT" && code !== "NOT_FOUND") {
      showError(about === "input" ? `What you typed did not reach ${this.run.name}: ${message}` : message);
    }
  }

  dispose(): void {
    for (const cleanup of this.cleanups) cleanup();
    clearTimeout(this.fitTimer);
    this.terminal.dispose();
  }

  private startEffects(): (() => void)[] {
    const status = computed(() => runOf(this.run.id).value?.status);
    const visible = computed(() => this.shown.value && pageVisible.value);
    const wantsOutput = computed(() => visible.value && !this.paused.value && connection.value === "open");
    const resizes = new ResizeObserver(() => this.fitSoon());
    resizes.observe(this.element);
    return [
      () => resizes.disconnect(),
      effect(() => {
        this.terminal.options = optionsFromSettings();
        this.fitSoon();
      }),
      effect(() => (this.shown.value ? enableWebgl(this.terminal) : undefined)),
      effect(() => (visible.value ? markInSight(this.run.id) : undefined)),
      // A queued run has no PTY to take its size until it starts.
      effect(() => void (status.value === "running" && this.fitSoon())),
      effect(() => {
        if (!wantsOutput.value) return;
        untracked(() => this.watch());
        return () => {
          clearTimeout(this.retryTimer);
          this.feed.stop();
        };
      }),
    ];
  }

  private watch(): void {
    this.lastSizeRequest = "";
    this.feed.start();
    this.fit();
    this.fitSoon();
  }

  private fitSoon(): void {
    clearTimeout(this.fitTimer);
    this.fitTimer = window.setTimeout(() => this.fit(), FIT_DEBOUNCE_MS);
  }

  /** A PTY has one size for all its viewers, so the page only requests one, and draws at the size that it is sent. */
  private fit(): void {
    const size = this.availableSize();
    if (!size) return;
    if (!this.run.pty || this.feed.complete) return this.terminal.resize(size.cols, size.rows);
    const sizeRequest = `${size.cols} ${size.rows} ${theme.peek()}`;
    if (sizeRequest === this.lastSizeRequest || !this.feed.watching || this.current?.status !== "running") return;
    this.lastSizeRequest = sizeRequest;
    send({ type: "resize", topic: this.topics.output, ...size, theme: theme.peek() });
  }

  private get current(): Run | null | undefined {
    return runOf(this.run.id).peek();
  }

  private wantsKey(event: KeyboardEvent): boolean {
    // With nothing to type into, Tab moves the focus as it does anywhere else.
    if (event.key === "Tab" && !(this.current && isLive(this.current))) return false;
    return filterKey(this.terminal, event);
  }

  private onKeys(keys: string, bytes?: Uint8Array): void {
    const run = this.current;
    // Restoring a snapshot that enables focus reports makes xterm.js send one. Drop it: the program does not expect it.
    if (!run || !isLive(run) || (this.restoring && FOCUS_REPORTS.includes(keys))) return;
    if (!FOCUS_REPORTS.includes(keys)) {
      if (connection.peek() !== "open") return void (keysDropped.value = true);
      this.paused.value = false;
    }
    if (run.pty) this.sendInput(bytes ?? utf8.encode(keys));
    else if (run.takes_input || keys === "\x03") this.lineEditor.type(keys);
  }

  private sendInput(bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; start += INPUT_FRAME_BYTES) {
      send({ type: "input", topic: this.topics.input, data: bytes.subarray(start, start + INPUT_FRAME_BYTES) });
    }
  }
}
