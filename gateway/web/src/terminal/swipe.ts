/** Scrolls a terminal under a finger, which xterm.js does not do. A full-screen program gets turns of the wheel. */

import type { Terminal } from "@xterm/xterm";

/** A finger that moves less than this is tapping. */
const TAP_PIXELS = 8;
/** After a flick, the speed falls to a third in this time. */
const GLIDE_MS = 325;
const MIN_PIXELS_PER_MS = 0.05;
/** A finger that rests this long before it lifts has not flicked. */
const REST_MS = 80;

export function connectSwipe(terminal: Terminal, element: HTMLElement): void {
  let last: PointerEvent | null = null;
  let speed = 0;
  let unusedPixels = 0;
  let glideFrame = 0;

  const programScrolls = () =>
    terminal.buffer.active.type === "alternate" || terminal.modes.mouseTrackingMode !== "none";

  function scroll(pixels: number, { clientX, clientY }: PointerEvent): void {
    // If another viewer has made the terminal taller than this pane, the rows that are cut off come first.
    const top = element.scrollTop;
    element.scrollTop += pixels;
    if (element.scrollTop !== top) return;
    const rows = element.querySelector(".xterm-screen")!;
    const rowHeight = rows.clientHeight / terminal.rows;
    const lines = Math.trunc((unusedPixels += pixels) / rowHeight);
    unusedPixels -= lines * rowHeight;
    if (!programScrolls()) return terminal.scrollLines(lines);
    const turn = { deltaY: Math.sign(lines), deltaMode: WheelEvent.DOM_DELTA_LINE, clientX, clientY, bubbles: true };
    for (let count = Math.abs(lines); count > 0; count--) rows.dispatchEvent(new WheelEvent("wheel", turn));
  }

  function glide(from: PointerEvent, before: number): void {
    if (Math.abs(speed) < MIN_PIXELS_PER_MS || !element.isConnected || programScrolls()) return;
    glideFrame = requestAnimationFrame(() => {
      const now = performance.now();
      const kept = Math.exp((before - now) / GLIDE_MS);
      scroll(speed * GLIDE_MS * (1 - kept), from);
      speed *= kept;
      glide(from, now);
    });
  }

  element.addEventListener("pointerdown", (event) => {
    cancelAnimationFrame(glideFrame);
    speed = unusedPixels = 0;
    // The scrollbar follows a finger by itself.
    const onRows = event.pointerType !== "mouse" && event.isPrimary && !(event.target as Element).closest(".scrollbar");
    last = onRows ? event : null;
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId !== last?.pointerId) return;
    const pixels = last.clientY - event.clientY;
    if (last.type === "pointerdown" && Math.abs(pixels) < TAP_PIXELS) return;
    // The text that the finger came down on is replaced as it scrolls.
    element.setPointerCapture(event.pointerId);
    speed = (speed + pixels / Math.max(event.timeStamp - last.timeStamp, 1)) / 2;
    scroll(pixels, (last = event));
  });
  element.addEventListener("pointerup", (event) => {
    if (last && event.timeStamp - last.timeStamp < REST_MS) glide(event, performance.now());
    last = null;
  });
  terminal.onData(() => cancelAnimationFrame(glideFrame));
}
