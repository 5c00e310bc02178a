/** The keys that a touch screen's keyboard lacks. */

import { activeScreen } from "../commands";
import { focusTab } from "../tabs";
import { ctrlHeld } from "../terminal/keyboard";

const ARROWS = [
  ["Left", "←", "D"],
  ["Down", "↓", "B"],
  ["Up", "↑", "A"],
  ["Right", "→", "C"],
] as const;

function press(keys: string): void {
  activeScreen()?.press(keys);
  focusTab();
}

function pressArrow(final: string): void {
  const plain = activeScreen()?.terminal.modes.applicationCursorKeysMode ? "\x1bO" : "\x1b[";
  press((ctrlHeld.value ? "\x1b[1;5" : plain) + final);
  ctrlHeld.value = false;
}

function holdCtrl(): void {
  ctrlHeld.value = !ctrlHeld.value;
  focusTab();
}

export function KeyBar() {
  return (
    // A button that took the focus would close the on-screen keyboard.
    <div class="key-bar" role="group" aria-label="Keys" onMouseDown={(event) => event.preventDefault()}>
      <button onClick={() => press("\x1b")}>Esc</button>
      <button onClick={() => press("\t")}>Tab</button>
      <button aria-pressed={ctrlHeld.value} onClick={holdCtrl}>
        Ctrl
      </button>
      {ARROWS.map(([label, symbol, final]) => (
        <button aria-label={label} onClick={() => pressArrow(final)}>
          {symbol}
        </button>
      ))}
    </div>
  );
}
