import { useSignal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { type Command, executeCommand } from "../widgets/command";
import { showDialog } from "../widgets/Dialog";
import { NO_AUTOCORRECT } from "../widgets/fields";
import { CommandLabel } from "../widgets/Menu";

/** The commands whose labels contain every word of `text`. Those that start with it come first. */
function matching(commands: Command[], text: string): Command[] {
  const wanted = text.trim().toLowerCase();
  const starts = ({ label }: Command) => Number(label.toLowerCase().startsWith(wanted));
  return commands
    .filter(({ label }) => wanted.split(/\s+/).every((word) => label.toLowerCase().includes(word)))
    .sort((a, b) => starts(b) - starts(a));
}

interface Props {
  commands: Command[];
  /** Searches all output. That is offered for any text, after the commands that match it. */
  search: (text: string) => void;
  close: () => void;
}

function Palette({ commands, search, close }: Props) {
  const text = useSignal("");
  const selected = useSignal(0);
  const found = () => {
    const wanted = text.value.trim();
    const searching = { label: "Search all output for this text", run: () => search(wanted) };
    return [...matching(commands, wanted), ...(wanted ? [searching] : [])];
  };
  const active = `command-${selected.value}`;
  useLayoutEffect(() => document.getElementById(active)?.scrollIntoView({ block: "nearest" }), [active]);

  const choose = (command: Command | undefined) => {
    if (!command) return;
    close();
    executeCommand(command);
  };
  const onKey = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const count = found().length;
    if (step && count) selected.value = (selected.value + step + count) % count;
    else if (event.key === "Enter" && !event.isComposing) choose(found()[selected.value]);
    else return;
    event.preventDefault();
  };
  const shown = found();
  return (
    <div class="palette">
      <input
        {...NO_AUTOCORRECT}
        role="combobox"
        aria-label="Command"
        aria-controls="commands"
        aria-expanded
        aria-activedescendant={active}
        placeholder="Type a command, a task, a tab, or text to search for"
        onKeyDown={onKey}
        onInput={(event) => {
          text.value = event.currentTarget.value;
          selected.value = 0;
        }}
      />
      <ul id="commands" role="listbox" aria-label="Commands">
        {shown.map((command, index) => (
          <li
            id={`command-${index}`}
            role="option"
            aria-selected={index === selected.value}
            onClick={() => choose(command)}
          >
            <CommandLabel command={command} />
          </li>
        ))}
      </ul>
    </div>
  );
}

export function openPalette(commands: Command[], search: Props["search"]): void {
  void showDialog("All commands", (close) => <Palette commands={commands} search={search} close={close} />);
}
