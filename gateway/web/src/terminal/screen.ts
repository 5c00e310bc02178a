/** One run's terminal in this page: keys go out from here, and output comes in through its feed. */

import { computed, effect, signal, untracked } from "@preact/signals";
import type { SearchAddon } from "@xterm/addon-search";
import type { Terminal } from "@xterm/xterm";
import { topicsOf } from "../api/codec";
import { callOnRun } from "../api/http";
import { connection, send } from "../api/socket";
import type { PageError, Run } from "../contracts";
import { markInSight } from "../state/attention";
import { isLive, runOf } from "../state/runs";
import { theme } from "../state/settings";
import { showError, toastOnError } from "../state/toasts";
import { connectClipboard, paste } from "./clipboard";
import { CommandMarks } from "./command-marks";
import { createEmulator, optionsFromSettings, type TerminalSize } from "./emulator";
import { Feed } from "./feed";
import { sendInput } from "./input";
import { connectKeyboard, withHeldCtrl } from "./keyboard";
import { LineEditor } from "./line-editor";
import { PasteQueue } from "./paste-queue";
import { enableWebgl } from "./renderer";
import { loadSearch } from "./search";
import { connectSwipe } from "./swipe";

/** A dragged window changes size every frame, and each change makes the program redraw. */
const FIT_DEBOUNCE_MS = 120;
/** About as long as the supervisor takes to replace a worker. */
const WATCH_RETRY_MS = 1000;
const INTERRUPT = "\x03";
const FOCUS_REPORTS = ["\x1b[I", "\x1b[O"];
const MOUSE_REPORT = /^\x1b\[[<M]/;

const utf8 = new TextEncoder();
const pageVisible = signal(!document.hidden);
document.addEventListener("visibilitychange", () => (pageVisible.value = !document.hidden));

export class Screen {
  readonly element = Object.assign(document.createElement("div"), { className: "screen" });
  readonly terminal: Terminal;
  readonly feed: Feed;
  /** Only a terminal has commands. */
  readonly commands?: CommandMarks;
  readonly pastes = new PasteQueue({
    paste: (text) => paste(this.terminal, text),
    droppedKeys: () => showError("What you typed after the paste was not sent either."),
  });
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
  private readonly sendComposed: () => void;
  private searchAddon?: SearchAddon;
  private lastSizeRequest = "";
  private fittingRows = Infinity;
  private fitTimer = 0;
  private retryTimer = 0;
  private restoring = false;

  constructor(readonly run: Run) {
    this.topics = topicsOf(run);
    // A pipe has no line discipline to turn a line feed into a new line.
    ({ terminal: this.terminal, availableSize: this.availableSize } = createEmulator({ convertEol: !run.pty }));
    if (run.kind === "terminal") this.commands = new CommandMarks(run.id, this.terminal);
    this.feed = new Feed(this.topics.output, this.terminal, {
      send,
      restoring: () => (this.restoring = true),
      restored: (offset) => {
        this.restoring = false;
        this.commands?.onSnapshot(offset);
      },
      parsedBell: (offset) => this.commands?.onParsed(offset),
      skipped: (count) => (this.skipped.value += count),
      ended: () => {
        this.fitSoon();
        this.commands?.onEnded();
      },
    });
    this.lineEditor = new LineEditor({
      echo: (text) => this.terminal.write(text),
      send: (text) => sendInput(run.id, utf8.encode(text)),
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
    // With nothing to type into, Tab moves the focus as it does anywhere else.
    const leavesKey = ({ key }: KeyboardEvent) => key === "Tab" && !(this.current && isLive(this.current));
    this.sendComposed = connectKeyboard(this.terminal, this.element, leavesKey);
    connectClipboard(this.terminal, this.element, () => this.feed.live);
    connectSwipe(this.terminal, this.element);
    this.terminal.onCursorMove(() => this.revealCursor());
    this.terminal.onResize(() => requestAnimationFrame(() => this.revealCursor()));
    this.cleanups = this.startEffects();
  }

  get search(): SearchAddon {
    return (this.searchAddon ??= loadSearch(this.terminal));
  }

  /** Type keys that do not come from the keyboard, after any word that it is composing. */
  press(keys: string): void {
    this.sendComposed();
    this.terminal.input(keys);
  }

  /** Show the terminal in `parent`, which must be in the document. */
  show(parent: HTMLElement): void {
    // Appending it again would take the focus from it.
    if (this.element.parentElement !== parent) parent.append(this.element);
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
    else if (code !== "CONFLICT" && code !== "NOT_FOUND") showError(message);
  }

  dispose(): void {
    for (const cleanup of this.cleanups) cleanup();
    clearTimeout(this.fitTimer);
    this.pastes.cancel();
    this.commands?.dispose();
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
    this.fittingRows = size.rows;
    this.revealCursor();
    if (!this.run.pty || this.feed.complete) return this.terminal.resize(size.cols, size.rows);
    const sizeRequest = `${size.cols} ${size.rows} ${theme.peek()}`;
    if (sizeRequest === this.lastSizeRequest || !this.feed.watching || this.current?.status !== "running") return;
    this.lastSizeRequest = sizeRequest;
    send({ type: "resize", topic: this.topics.output, ...size, theme: theme.peek() });
  }

  /** Another viewer can make the terminal taller than this pane, which would cut off the prompt. */
  private revealCursor(): void {
    const { element, terminal } = this;
    if (terminal.rows <= this.fittingRows) return;
    const below = terminal.rows - 1 - terminal.buffer.active.cursorY;
    const rowHeight = element.querySelector(".xterm-screen")!.clientHeight / terminal.rows;
    const least = element.scrollHeight - element.clientHeight - below * rowHeight;
    const most = terminal.buffer.active.cursorY < this.fittingRows ? 0 : least + (this.fittingRows - 1) * rowHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, least), most);
  }

  private get current(): Run | null | undefined {
    return runOf(this.run.id).peek();
  }

  private onKeys(keys: string, bytes?: Uint8Array): void {
    const run = this.current;
    // Restoring a snapshot that enables focus reports makes xterm.js send one. Drop it: the program does not expect it.
    if (!run || !isLive(run) || (this.restoring && FOCUS_REPORTS.includes(keys))) return;
    // Keys wait for the connection. A report of the focus or the mouse would be stale by then.
    const isReport = FOCUS_REPORTS.includes(keys) || MOUSE_REPORT.test(keys);
    if (connection.peek() !== "open" && isReport) return;
    if (!FOCUS_REPORTS.includes(keys)) this.paused.value = false;
    if (keys === INTERRUPT) this.pastes.cancel();
    const sendKeys = () => {
      if (run.pty) sendInput(run.id, bytes ?? utf8.encode(keys));
      else if (run.takes_input || keys === INTERRUPT) this.lineEditor.type(keys);
    };
    if (isReport) sendKeys();
    else this.pastes.type(sendKeys);
  }
}
