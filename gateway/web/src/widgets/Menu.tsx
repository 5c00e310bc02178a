/** The pop-up menu. The page has a single one, which shows the commands passed to `openMenu`. */

import { signal } from "@preact/signals";
import { Check } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { holdFocus } from "../state/focus-holds";
import { type Command, executeCommand } from "./command";

const WINDOW_MARGIN = 8;

const menu = signal<{ commands: Command[]; x: number; y: number; opener: Element | null } | null>(null);

/** Open the menu at the pointer for a right click, and otherwise below `anchor`, which is the button. */
export function openMenu(event: MouseEvent, commands: Command[], anchor = event.currentTarget): void {
  const { left, bottom } = (anchor as HTMLElement).getBoundingClientRect();
  const position = event.type === "contextmenu" ? { x: event.clientX, y: event.clientY } : { x: left, y: bottom + 4 };
  menu.value = commands.length ? { commands, ...position, opener: document.activeElement } : null;
}

function close(): void {
  const opener = menu.value?.opener as HTMLElement | null;
  menu.value = null;
  opener?.focus();
}

function onKey(event: KeyboardEvent): void {
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
  const at = items.indexOf(document.activeElement as HTMLButtonElement);
  const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (next !== undefined) items.at(next % items.length)?.focus();
  else if (event.key === "Escape" || event.key === "Tab") close();
  else return;
  event.preventDefault();
}

export function CommandLabel({ command }: { command: Pick<Command, "label" | "hint" | "key" | "checked"> }) {
  return (
    <>
      <span class="name">{command.label}</span> <span class="hint">{command.hint}</span>
      {command.key && <kbd>Ctrl+Shift+{command.key}</kbd>}
      {command.checked && <Check size={14} />}
    </>
  );
}

export function Menu() {
  const element = useRef<HTMLDivElement>(null);
  const shown = menu.value;
  useLayoutEffect(() => {
    const box = element.current;
    if (!box || !shown) return;
    box.style.left = `${Math.max(Math.min(shown.x, innerWidth - box.offsetWidth - WINDOW_MARGIN), WINDOW_MARGIN)}px`;
    box.style.top = `${Math.max(Math.min(shown.y, innerHeight - box.offsetHeight - WINDOW_MARGIN), WINDOW_MARGIN)}px`;
    box.querySelector("button")?.focus();
    return holdFocus();
  }, [shown]);
  if (!shown) return null;
  const choose = (command: Command) => {
    close();
    executeCommand(command);
  };
  return (
    <div class="menu-backdrop" onPointerDown={(event) => event.target === event.currentTarget && close()}>
      <div class="menu" role="menu" ref={element} onKeyDown={onKey} onContextMenu={(event) => event.preventDefault()}>
        {shown.commands.map((command) => (
          <button
            role={command.checked === undefined ? "menuitem" : "menuitemradio"}
            aria-checked={command.checked}
            data-separator={command.separatorAbove}
            onClick={() => choose(command)}
          >
            <CommandLabel command={command} />
          </button>
        ))}
      </div>
    </div>
  );
}
