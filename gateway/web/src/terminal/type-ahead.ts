/** Takes what is typed for a run that has no screen yet, in a terminal out of sight, and passes it on to the screen. */

import { effect, untracked } from "@preact/signals";
import { holdFocus } from "../state/focus-holds";
import { runOf } from "../state/runs";
import { showError } from "../state/toasts";
import { connectClipboard } from "./clipboard";
import { createEmulator } from "./emulator";
import { connectKeyboard } from "./keyboard";
import { screenMounts, screens } from "./screen-registry";

/** The keyboard is taken at once, so call this in the event that asks for the run. Returns `starting`. */
export function typeAheadFor<T extends { id: string }>(starting: Promise<T>): Promise<T> {
  const element = document.body.appendChild(Object.assign(document.createElement("div"), { className: "type-ahead" }));
  const { terminal } = createEmulator();
  const typed: string[] = [];
  terminal.open(element);
  connectKeyboard(terminal, element);
  connectClipboard(terminal, element, () => false);
  terminal.onData((keys) => typed.push(keys));
  terminal.focus();
  const release = holdFocus();

  function finish(id?: string): void {
    const screen = id && screens.get(id);
    if (screen) for (const keys of typed) screen.terminal.input(keys);
    else if (typed.length) showError("What you typed was not sent, since there is no terminal for it.");
    terminal.dispose();
    element.remove();
  }

  function awaitScreen({ id }: T): void {
    effect(function (this: { dispose(): void }) {
      void screenMounts.value;
      if (!screens.has(id) && runOf(id).value !== null) return;
      untracked(() => finish(id));
      this.dispose();
    });
  }

  void starting.then(awaitScreen, () => finish()).finally(release);
  return starting;
}
