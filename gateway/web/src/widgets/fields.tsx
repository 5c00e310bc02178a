/** Labelled form controls, each bound to a signal. */

import type { Signal } from "@preact/signals";
import { parseCommand } from "../command-line";

/** A phone would otherwise capitalise and "correct" commands and paths. */
export const VERBATIM = { autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: false } as const;

interface Bound<T> {
  label: string;
  value: Signal<T>;
}

export function TextField({ label, value, ...rest }: Bound<string> & { placeholder?: string; required?: boolean }) {
  return (
    <label class="field">
      <span>{label}</span>
      <input
        {...VERBATIM}
        {...rest}
        value={value.value}
        onInput={(event) => (value.value = event.currentTarget.value)}
      />
    </label>
  );
}

export function Choice<T extends string>({ label, value, options }: Bound<T> & { options: [T, string][] }) {
  return (
    <label class="field">
      <span>{label}</span>
      <select
        aria-label={label}
        value={value.value}
        onChange={(event) => (value.value = event.currentTarget.value as T)}
      >
        {options.map(([option, text]) => (
          <option value={option}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function Switch({ label, value, onChange }: Bound<boolean> & { onChange?: (on: boolean) => void }) {
  const change = onChange ?? ((on: boolean) => (value.value = on));
  return (
    <label class="switch">
      <input type="checkbox" checked={value.value} onChange={(event) => change(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

export function Arguments({ argv }: { argv: string[] }) {
  return (
    <ol class="arguments" aria-label="Arguments">
      {argv.map((argument) => (
        <li>{argument || '""'}</li>
      ))}
    </ol>
  );
}

/** A command, and beneath it how that will be run. */
export function CommandField({ value, placeholder }: { value: Signal<string>; placeholder: string }) {
  const command = value.value.trim() ? parseCommand(value.value) : null;
  return (
    <div class="command-field">
      <TextField label="Command" value={value} placeholder={placeholder} />
      {command && "argv" in command && <Arguments argv={command.argv} />}
      {command && "shell" in command && <p class="note">This uses shell syntax, so the system shell runs it whole.</p>}
      {command && "problem" in command && <p class="note">{command.problem}</p>}
    </div>
  );
}
