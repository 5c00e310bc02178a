/** Labelled form controls, each bound to a signal. */

import type { Signal } from "@preact/signals";
import { parseCommandLine, parseWords } from "../command-line";

/** A phone would otherwise capitalise and "correct" commands and paths. */
export const NO_AUTOCORRECT = {
  autocomplete: "off",
  autocapitalize: "off",
  // In lower case, Preact would set the property, which is a boolean and takes "off" for true.
  autoCorrect: "off",
  spellcheck: false,
} as const;

/** The longest name that the bus takes. */
export const MAX_NAME_LENGTH = 200;

interface FieldProps<T> {
  label: string;
  value: Signal<T>;
}

export function TextField({
  label,
  value,
  secret,
  ...rest
}: FieldProps<string> & { placeholder?: string; required?: boolean; maxLength?: number; secret?: boolean }) {
  return (
    <label class="field">
      <span>{label}</span>
      <input
        {...NO_AUTOCORRECT}
        {...rest}
        {...(secret ? { type: "password" } : { type: "text" })}
        value={value.value}
        onInput={(event) => (value.value = event.currentTarget.value)}
      />
    </label>
  );
}

export function SelectField<T extends string>({ label, value, options }: FieldProps<T> & { options: [T, string][] }) {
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

export function Checkbox({ label, value, onChange }: FieldProps<boolean> & { onChange?: (on: boolean) => void }) {
  const change = onChange ?? ((on: boolean) => (value.value = on));
  return (
    <label class="checkbox">
      <input type="checkbox" checked={value.value} onChange={(event) => change(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

export function ArgumentList({ argv }: { argv: string[] }) {
  return (
    <ol class="arguments" aria-label="Arguments">
      {argv.map((argument) => (
        <li>{argument || '""'}</li>
      ))}
    </ol>
  );
}

type SplitFieldProps = FieldProps<string> & { placeholder: string };

/** A field with a preview of how its text splits into arguments. */
function SplitField({ parse, ...field }: SplitFieldProps & { parse: typeof parseCommandLine }) {
  const parsed = field.value.value.trim() ? parse(field.value.value) : null;
  return (
    <div class="command-field">
      <TextField {...field} />
      {parsed && "argv" in parsed && <ArgumentList argv={parsed.argv} />}
      {parsed && "shell" in parsed && <p class="note">This uses shell syntax, so the system shell runs it whole.</p>}
      {parsed && "problem" in parsed && <p class="note">{parsed.problem}</p>}
    </div>
  );
}

export const CommandField = (props: Omit<SplitFieldProps, "label">) => (
  <SplitField {...props} label="Command" parse={parseCommandLine} />
);

export const WordsField = (props: SplitFieldProps) => <SplitField {...props} parse={parseWords} />;
